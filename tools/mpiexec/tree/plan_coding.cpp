#include "mpiexec/tree/plan_coding.hpp"

#include "base/coder.hpp"

namespace weft::tools {

void code_fields(Coder& code, CoreRange& range) { code(range.package, range.first, range.last); }

void code_fields(Coder& code, Share& share) {
  code(share.host, share.ranks, share.address, share.slots, share.listed_cores);
}

void code_fields(Coder& code, Environment& environment) {
  Words entries = environment.entries();
  code(entries);
  environment = Environment(std::move(entries));
}

void code_fields(Coder& code, Program& program) {
  code(program.ranks, program.command, program.working_directory, program.variables.inherit_all,
       program.variables.inherited_names, program.variables.excluded_names, program.variables.assignments,
       program.search_path, program.file_mask);
}

void code_fields(Coder& code, BindingPolicy& policy) {
  code(policy.map_level, policy.parts_per_domain, policy.ranks_per_domain, policy.bunches, policy.bind_level,
       policy.parts_per_rank, policy.cpus_per_rank, policy.listed_cpus, policy.in_system_order, policy.may_overload,
       policy.cpu_set, policy.is_cpu_set_ordered, policy.cpu, policy.gpus_per_rank, policy.memory,
       policy.listed_numa_nodes);
}

void code_fields(Coder& code, OutputOptions& output) {
  code(output.label, output.output_file, output.errors_file, output.shows_files_too, output.merges_errors,
       output.stamps_time, output.reports_statuses);
}

void code_fields(Coder& code, Plan& plan) {
  code(plan.job_name, plan.size, plan.universe_size, plan.programs, plan.environment, plan.launchers_folder,
       plan.process_mapping, plan.binding, plan.report_bindings, plan.output, plan.output_is_terminal, plan.input_rank,
       plan.tolerance, plan.shows_crashes, plan.waits_for_debugger, plan.here, plan.below, plan.remote_shell,
       plan.fan_out, plan.host_timeout_seconds, plan.time_limit_seconds, plan.key);
}

Words encode_plan(Plan plan) { return {WEFT_VERSION, Coder::encode(std::move(plan))}; }

Plan decode_plan(const Message& message) {
  if (message.text(0) != WEFT_VERSION)
    stop(exit_status::failed, "it has Weft {}, not {:.40}", WEFT_VERSION, message.text(0));
  return Coder::decode<Plan>(message.text(1));
}

}  // namespace weft::tools
