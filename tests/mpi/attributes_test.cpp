// What a program can attach to MPI: attributes and info objects.
#include <cstdint>

#include "support/harness.hpp"

namespace weft::test {
namespace {

constexpr int absent = -1;

void* as_attribute(std::intptr_t number) { return reinterpret_cast<void*>(number); }
int as_number(void* attribute) { return static_cast<int>(reinterpret_cast<std::intptr_t>(attribute)); }

// One family of attribute calls, and the kind of object that it works on.
template <class Handle>
struct Family {
  using Copy = int(Handle, int, void*, void*, void*, int*);
  using Delete = int(Handle, int, void*, void*);

  int (*create_key)(Copy*, Delete*, int*, void*);
  int (*free_key)(int*);
  int (*set)(Handle, int, void*);
  int (*get)(Handle, int, void*, int*);
  int (*erase)(Handle, int);
  int (*duplicate)(Handle, Handle*);
  int (*free)(Handle*);
  Handle predefined;
  Copy *copy_nothing, *copy_same;
  Delete* delete_nothing;

  int key(Copy* copy, Delete* remove, void* state = nullptr) const {
    int created = MPI_KEYVAL_INVALID;
    create_key(copy, remove, &created, state);
    return created;
  }

  int value(Handle object, int key) const {
    void* attribute = nullptr;
    return ask(get, object, key, &attribute) ? as_number(attribute) : absent;
  }
};

template <class Handle>
struct Log {
  Ints deleted;
  Handle last_object;

  // Copies odd values as ten times as much, and declines even ones.
  static int copy(Handle object, int, void* log, void* in, void* out, int* copied) {
    static_cast<Log*>(log)->last_object = object;
    *static_cast<void**>(out) = as_attribute(10 * as_number(in));
    *copied = as_number(in) % 2;
    return MPI_SUCCESS;
  }

  static int remove(Handle object, int, void* attribute, void* log) {
    static_cast<Log*>(log)->last_object = object;
    static_cast<Log*>(log)->deleted.push_back(as_number(attribute));
    return MPI_SUCCESS;
  }
};

template <class Handle>
void check_callbacks(const Family<Handle>& family) {
  Log<Handle> log{};
  int key = family.key(log.copy, log.remove, &log);
  auto object = ask<Handle>(family.duplicate, family.predefined);
  EXPECT_EQ(family.value(object, key), absent);

  family.set(object, key, as_attribute(2));
  auto declined = ask<Handle>(family.duplicate, object);
  EXPECT_EQ(log.last_object, object);
  EXPECT_EQ(family.value(declined, key), absent);

  family.set(object, key, as_attribute(3));
  auto copy = ask<Handle>(family.duplicate, object);
  EXPECT_EQ(family.value(object, key), 3);
  EXPECT_EQ(family.value(copy, key), 30);

  family.erase(object, key);
  EXPECT_EQ(family.value(object, key), absent);
  EXPECT_EQ(log.deleted, (Ints{2, 3}));

  // A freed key lives on until its last attribute is gone.
  family.free_key(&key);
  EXPECT_EQ(key, MPI_KEYVAL_INVALID);
  const Handle last_holder = copy;
  for (Handle* handle : {&object, &declined, &copy}) family.free(handle);
  EXPECT_EQ(log.deleted, (Ints{2, 3, 30}));
  EXPECT_EQ(log.last_object, last_holder);
}

template <class Handle>
void check_predefined_callbacks(const Family<Handle>& family) {
  int kept = family.key(family.copy_same, family.delete_nothing);
  int dropped = family.key(family.copy_nothing, family.delete_nothing);
  for (int key : {kept, dropped}) family.set(family.predefined, key, as_attribute(7));
  auto copy = ask<Handle>(family.duplicate, family.predefined);
  EXPECT_EQ(family.value(copy, kept), 7);
  EXPECT_EQ(family.value(copy, dropped), absent);
  family.free(&copy);
  for (int key : {kept, dropped}) {
    family.erase(family.predefined, key);
    family.free_key(&key);
  }
}

const Family<MPI_Comm> communicators{
    MPI_Comm_create_keyval, MPI_Comm_free_keyval, MPI_Comm_set_attr,      MPI_Comm_get_attr,
    MPI_Comm_delete_attr,   MPI_Comm_dup,         MPI_Comm_free,          world,
    MPI_COMM_NULL_COPY_FN,  MPI_COMM_DUP_FN,      MPI_COMM_NULL_DELETE_FN};
const Family<MPI_Comm> deprecated{MPI_Keyval_create, MPI_Keyval_free, MPI_Attr_put,      MPI_Attr_get,
                                  MPI_Attr_delete,   MPI_Comm_dup,    MPI_Comm_free,     world,
                                  MPI_NULL_COPY_FN,  MPI_DUP_FN,      MPI_NULL_DELETE_FN};
const Family<MPI_Datatype> datatypes{
    MPI_Type_create_keyval, MPI_Type_free_keyval, MPI_Type_set_attr,      MPI_Type_get_attr,
    MPI_Type_delete_attr,   MPI_Type_dup,         MPI_Type_free,          MPI_INT,
    MPI_TYPE_NULL_COPY_FN,  MPI_TYPE_DUP_FN,      MPI_TYPE_NULL_DELETE_FN};

using Attributes = ErrorsReturn;

TEST_F(Attributes, OnCommunicators) {
  check_callbacks(communicators);
  check_predefined_callbacks(communicators);
}

TEST_F(Attributes, ThroughTheDeprecatedCalls) {
  check_callbacks(deprecated);
  check_predefined_callbacks(deprecated);
}

TEST_F(Attributes, OnDatatypes) {
  check_callbacks(datatypes);
  check_predefined_callbacks(datatypes);
}

TEST_F(Attributes, IdupCopiesThemAsTheyWereAtTheCallAndSplitDoesNot) {
  int key = communicators.key(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN);
  const Comm parent(MPI_Comm_dup, world);
  MPI_Comm_set_attr(parent, key, as_attribute(1));
  MPI_Comm copy;
  const MPI_Request request = post(MPI_Comm_idup, parent, &copy);
  MPI_Comm_set_attr(parent, key, as_attribute(2));
  wait_for(request);
  EXPECT_EQ(communicators.value(copy, key), 1);
  EXPECT_EQ(communicators.value(Comm(MPI_Comm_split, parent, 0, 0), key), absent);
  MPI_Comm_free(&copy);
  MPI_Comm_free_keyval(&key);
}

// Libraries keep a private communicator this way.
TEST_F(Attributes, ADeleteCallbackMayCommunicateAndFreeAnotherCommunicator) {
  int key = communicators.key(MPI_COMM_NULL_COPY_FN, [](MPI_Comm, int, void* attribute, void*) {
    EXPECT_EQ(sum_over(*static_cast<MPI_Comm*>(attribute), 1), ranks);
    return MPI_Comm_free(static_cast<MPI_Comm*>(attribute));
  });
  auto inner = ask<MPI_Comm>(MPI_Comm_dup, world);
  MPI_Comm_set_attr(Comm(MPI_Comm_dup, world), key, &inner);
  EXPECT_EQ(inner, MPI_COMM_NULL);
  MPI_Comm_free_keyval(&key);
}

TEST_F(Attributes, AFailingCallbackFailsTheCall) {
  static int verdict;
  verdict = MPI_ERR_OTHER;
  int key = communicators.key([](MPI_Comm, int, void*, void*, void*, int*) { return verdict; },
                              [](MPI_Comm, int, void*, void*) { return verdict; });
  const Comm comm(MPI_Comm_dup, world);
  MPI_Comm_set_attr(comm, key, nullptr);
  MPI_Comm copy;
  EXPECT_NE(MPI_Comm_dup(comm, &copy), MPI_SUCCESS);
  EXPECT_NE(MPI_Comm_delete_attr(comm, key), MPI_SUCCESS);
  verdict = MPI_SUCCESS;
  MPI_Comm_free_keyval(&key);
}

TEST_F(Attributes, PredefinedOnesDescribeTheJobAndAreReadOnly) {
  const auto predefined = [](int key) {
    int* value = nullptr;
    return ask(MPI_Comm_get_attr, world, key, &value) ? *value : MPI_UNDEFINED;
  };
  EXPECT_EQ(predefined(MPI_IO), MPI_ANY_SOURCE);
  EXPECT_EQ(predefined(MPI_WTIME_IS_GLOBAL) & ~1, 0);
  EXPECT_EQ(predefined(MPI_APPNUM), 0);
  EXPECT_GE(predefined(MPI_LASTUSEDCODE), MPI_ERR_LASTCODE);
  EXPECT_CLASS(MPI_Comm_set_attr(world, MPI_TAG_UB, nullptr), MPI_ERR_KEYVAL);
  EXPECT_CLASS(MPI_Comm_delete_attr(world, MPI_TAG_UB), MPI_ERR_KEYVAL);
}

TEST_F(Attributes, AKeyServesOneKindOfObject) {
  int key = datatypes.key(MPI_TYPE_NULL_COPY_FN, MPI_TYPE_NULL_DELETE_FN);
  EXPECT_CLASS(MPI_Comm_set_attr(world, key, nullptr), MPI_ERR_KEYVAL);
  EXPECT_CLASS(MPI_Comm_set_attr(world, MPI_KEYVAL_INVALID, nullptr), MPI_ERR_KEYVAL);
  MPI_Type_free_keyval(&key);
}

using Strings = std::vector<std::string>;

Strings keys_of(MPI_Info info) {
  Strings keys(ask(MPI_Info_get_nkeys, info));
  for (int i = 0; i < std::ssize(keys); ++i) {
    char key[MPI_MAX_INFO_KEY + 1];
    MPI_Info_get_nthkey(info, i, key);
    keys[i] = key;
  }
  return keys;
}

class InfoObjects : public ErrorsReturn {
 protected:
  InfoObjects() {
    MPI_Info_set(info, "shape", "round");
    MPI_Info_set(info, "colour", "green");
  }

  const Info info{MPI_Info_create};
};

TEST_F(InfoObjects, HoldOneValueForEachKey) {
  MPI_Info_set(info, "colour", "red");
  EXPECT_EQ(info_value(info, "colour"), "red");
  EXPECT_EQ(info_value(info, "Colour"), "");
  MPI_Info_delete(info, "shape");
  EXPECT_EQ(keys_of(info), Strings{"colour"});
}

TEST_F(InfoObjects, ACopyHasTheSameOrderAndIsIndependent) {
  const Info copy(MPI_Info_dup, info);
  const Comm given_unknown_keys(MPI_Comm_dup_with_info, world, copy);
  EXPECT_EQ(keys_of(copy), keys_of(info));
  MPI_Info_set(info, "shape", "square");
  EXPECT_EQ(info_value(copy, "shape"), "round");
}

TEST_F(InfoObjects, AShortBufferGetsAPrefixAndTheLengthNeeded) {
  char value[] = "*****";
  int length = 0;
  EXPECT_TRUE(ask(MPI_Info_get_string, info, "colour", &length, value));
  EXPECT_STREQ(value, "*****");
  length = 3;
  EXPECT_TRUE(ask(MPI_Info_get_string, info, "colour", &length, value));
  EXPECT_STREQ(value, "gr");
  EXPECT_EQ(length, 6);
}

TEST_F(InfoObjects, DeprecatedLengthsLeaveOutTheTerminator) {
  char value[] = "*****";
  int length = 0;
  EXPECT_TRUE(ask(MPI_Info_get_valuelen, info, "colour", &length));
  EXPECT_EQ(length, 5);
  EXPECT_TRUE(ask(MPI_Info_get, info, "colour", length, value));
  EXPECT_STREQ(value, "green");
  EXPECT_FALSE(ask(MPI_Info_get, info, "size", length, value));
}

TEST_F(InfoObjects, BadKeysAndValuesHaveTheirOwnClasses) {
  const std::string endless(std::max(MPI_MAX_INFO_VAL, 1024) + 1, 'x');  // Open MPI's limit is not enforced
  char key[MPI_MAX_INFO_KEY + 1];
  EXPECT_CLASS(MPI_Info_set(info, endless.c_str(), "value"), MPI_ERR_INFO_KEY);
  EXPECT_CLASS(MPI_Info_set(info, "key", endless.c_str()), MPI_ERR_INFO_VALUE);
  EXPECT_CLASS(MPI_Info_delete(info, "size"), MPI_ERR_INFO_NOKEY);
  EXPECT_CLASS(MPI_Info_get_nthkey(info, 2, key), MPI_ERR_ARG);
  EXPECT_CLASS(MPI_Info_set(MPI_INFO_NULL, "key", "value"), MPI_ERR_INFO);
}

TEST_F(InfoObjects, EveryKeyOfTheEnvironmentHasAValue) {
  const Info created(MPI_Info_create_env, 0, nullptr);
  EXPECT_EQ(info_value(created, "thread_level"), "") << "it must be the same as before MPI_Init";
  for (MPI_Info environment : {MPI_INFO_ENV, MPI_Info{created}}) {
    int length = 0;
    EXPECT_EQ(MPI_Info_get_nkeys(environment, &length), MPI_SUCCESS);
    for (const std::string& key : keys_of(environment))
      EXPECT_TRUE(ask(MPI_Info_get_valuelen, environment, key.c_str(), &length)) << key;
  }
}

}  // namespace
}  // namespace weft::test
