// Prebuilt libraries name MPICH's C++ binding even where they import nothing from it.
typedef int a_translation_unit_must_declare_something;
