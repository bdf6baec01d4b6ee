#include "mpiexec/tree/plan_coding.hpp"

#include "common/words.hpp"

namespace weft::tools {
namespace {

// Each type's fields are listed once, for both directions: a list that is being read grows to the size that it reads.
class Coder {
 public:
  Coder() = default;
  explicit Coder(Words fields) : fields_(std::move(fields)), is_reading_(true) {}

  template <class... Values>
  void operator()(Values&... values) {
    (code(values), ...);
  }
  Words fields() && { return std::move(fields_); }

 private:
  void code(std::string& value) {
    if (is_reading_)
      value = fields_.at(next_++);
    else
      fields_.push_back(value);
  }

  template <class Number>
  requires std::is_integral_v<Number> || std::is_enum_v<Number>
  void code(Number& value) {
    std::string digits = std::to_string(static_cast<int>(value));
    code(digits);
    value = static_cast<Number>(parse_integer(digits).value());
  }

  template <class Value>
  void code(std::optional<Value>& value) {
    bool is_set = value.has_value();
    code(is_set);
    if (is_set) code(value ? *value : value.emplace());
  }

  template <class Value>
  void code(std::vector<Value>& values) {
    size_t size = values.size();
    code(size);
    values.resize(size);
    for (Value& value : values) code(value);
  }

  void code(std::pair<std::string, std::string>& pair) { (*this)(pair.first, pair.second); }
  void code(Share& share) { (*this)(share.host, share.ranks, share.address); }

  void code(Environment& environment) {
    Words entries = environment.entries();
    code(entries);
    environment = Environment(std::move(entries));
  }

  void code(Program& program) {
    (*this)(program.ranks, program.command, program.working_directory, program.variables.inherit_all,
            program.variables.inherited_names, program.variables.assignments);
  }

  void code(BindingPolicy& policy) {
    (*this)(policy.map_level, policy.parts_per_domain, policy.ranks_per_domain, policy.bind_level,
            policy.parts_per_rank, policy.cpus_per_rank, policy.listed_cpus, policy.cpu, policy.gpus_per_rank);
  }

  void code(Plan& plan) {
    std::string version = WEFT_VERSION;
    code(version);
    if (version != WEFT_VERSION) stop(exit_status::failed, "it has Weft {}, not {}", WEFT_VERSION, version);
    (*this)(plan.job_name, plan.size, plan.programs, plan.environment, plan.launchers_folder, plan.process_mapping,
            plan.binding, plan.report_bindings, plan.label_output, plan.output_is_terminal, plan.here, plan.below,
            plan.remote_shell, plan.fan_out, plan.host_timeout_seconds, plan.key);
  }

  Words fields_;
  size_t next_ = 0;
  bool is_reading_ = false;
};

}  // namespace

Words encode_plan(Plan plan) {
  Coder coder;
  coder(plan);
  return std::move(coder).fields();
}

Plan decode_plan(const Words& fields) {
  Plan plan;
  Coder{fields}(plan);
  return plan;
}

}  // namespace weft::tools
