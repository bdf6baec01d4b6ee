#include "mpiexec/command/flags.hpp"

#include "base/settings.hpp"
#include "common/paths.hpp"
#include "mpiexec/command/output_values.hpp"
#include "mpiexec/command/pinning_values.hpp"
#include "mpiexec/command/placement_values.hpp"
#include "mpiexec/command/values.hpp"
#include "mpiexec/hosts/host_file.hpp"

namespace weft::tools {
namespace {

template <class List>
void append(List& list, const List& more) {
  list.insert(list.end(), more.begin(), more.end());
}

// As in Open MPI, some flags hold for all programs if they come before the first.
bool is_before_first_program(const Use& use) { return &use.program == use.options.programs.data(); }

void assign(EnvironmentOptions& environment, const Use& use, const std::string& name, const std::string& value) {
  if (name.empty()) stop(exit_status::usage, "{} needs the name of a variable", use.flag);
  environment.assignments.emplace_back(name, value);
}

void inherit_only(EnvironmentOptions& environment, const std::string& list) {
  environment.inherit_all = false;
  append(environment.inherited_names, split(list, ','));
}

void export_variable(const Use& use, const std::string& variable) {
  EnvironmentOptions& environment = is_before_first_program(use) ? use.options.environment : use.program.environment;
  if (const size_t equals = variable.find('='); equals != std::string::npos)
    assign(environment, use, variable.substr(0, equals), variable.substr(equals + 1));
  else
    environment.inherited_names.push_back(variable);
}

HostOptions& shared_or_own_hosts(const Use& use) {
  return is_before_first_program(use) ? use.options.hosts : use.program.hosts;
}

void set_file_mask(const Use& use) {
  const std::string& digits = use.value();
  if (digits.find_first_not_of("01234567") != std::string::npos || parse_integer(digits).value_or(1000) > 777)
    stop(exit_status::usage, "{} needs an octal mask such as 027, not \"{}\"", use.flag, digits);
  use.program.file_mask = std::stoi(digits, nullptr, 8);
}

void set_ranks_per_host(const Use& use) {
  if (is_one_of(use.value(), {"all", "allcores"}))
    use.options.mapping.one_rank_per = use.value() == "all" ? Level::hwthread : Level::core;
  else
    use.options.mapping.ranks_per_host = use.count();
}

void set_universe_size(const Use& use) {
  const std::string word = lower_case(use.value());
  if (word == "system")
    use.options.universe_size.reset();
  else
    use.options.universe_size = word == "infinite" ? 0 : use.count();
}

void set_time_limit(const Use& use) {
  const bool is_unlimited = parse_integer(use.value()).value_or(1) < 1;
  use.options.time_limit_seconds = is_unlimited ? std::nullopt : std::optional(use.count());
}

void defer_failures(const Use& use) { use.options.tolerance = std::max(use.options.tolerance, Tolerance::deferred); }

void set_fault_tolerance(const Use& use) {
  const std::string choice = parse_choice(use.flag, use.value(), {"ulfm", "mpi", "yes", "no"});
  use.options.tolerance = choice == "no" ? Tolerance::none : Tolerance::full;
}

void set_runtime_options(const Use& use) {
  for (const std::string& option : split(use.value(), ',')) {
    const size_t equals = option.find('=');
    const std::string name =
        parse_choice(use.flag, option.substr(0, equals), {"donotlaunch", "error-nonzero-status", "continuous"});
    const bool is_on = equals == std::string::npos || parse_switch(name, option.substr(equals + 1));
    if (name == "donotlaunch")
      use.options.starts_ranks = !is_on;
    else if (is_on == (name == "continuous"))
      defer_failures(use);
  }
}

void refuse_if_off(const Use& use) {
  if (!parse_switch(use.flag, use.value())) refuse(use);
}

void ignore(const Use&) {}

using enum Topic;

constexpr Flag flag_table[] = {
    {"", "", "Programs:"},
    {"-n -np -c PALS_NRANKS", "N", "Start N ranks of the program (default: one per slot of the hosts, or per core)",
     [](const Use& use) { use.program.ranks = use.count(); }},
    {"-configfile --app -config", "FILE", "Read the programs and their flags from this file, one to a line",
     [](const Use& use) { use.options.program_file = use.value(); }},
    {"--words", "N", "The next N words are the program and its arguments, even if one is a colon",
     [](const Use& use) { use.program.word_count = use.count(); }},
    {"-wdir -wd", "FOLDER", "Start the program in this folder",
     [](const Use& use) { use.program.working_directory = use.value(); }},
    {"-gwdir PALS_WDIR", "FOLDER", "Start all programs in this folder",
     [](const Use& use) { use.options.working_directory = use.value(); }},
    {"-path PALS_PATH", "FOLDER:...", "Look for the program here before PATH",
     [](const Use& use) { use.program.search_path = use.value(); }},
    {"-umask PALS_UMASK", "OCTAL", "The program's mask for new files", set_file_mask},
    {"-usize MPIEXEC_UNIVERSE_SIZE", "N", "MPI_UNIVERSE_SIZE (default: SYSTEM, the number of slots)",
     set_universe_size},
    {"--timeout MPIEXEC_TIMEOUT I_MPI_JOB_TIMEOUT I_MPI_MPIEXEC_TIMEOUT", "SECONDS",
     "End the job after this long (default: 0, never)", set_time_limit},
    {"--with-ft", "ulfm", "Let the other ranks go on when one fails, and tell them. mpi and yes mean the same",
     set_fault_tolerance},
    {"-disable-auto-cleanup --no-abort-on-failure --continuous --enable-recovery", "",
     "The same, but the first failure becomes the job's exit status", defer_failures},
    {"PALS_ABORT_ON_FAILURE MCA_orte_abort_on_non_zero_status", "off", "The same",
     [](const Use& use) {
       if (!parse_switch(use.flag, use.value())) defer_failures(use);
     }},
    {"--runtime-options", "OPTION,...", "donotlaunch, continuous, or error-nonzero-status=false", set_runtime_options},

    {"", "", "Variables of the ranks:"},
    {"-env", "NAME VALUE", "Set a variable for the program",
     [](const Use& use) { assign(use.program.environment, use, use.values[0], use.values[1]); }},
    {"-envlist", "NAME,...", "Pass only these of the launcher's variables to the program",
     [](const Use& use) { inherit_only(use.program.environment, use.value()); }},
    {"-envexcl", "NAME,...", "Pass all but these",
     [](const Use& use) { append(use.program.environment.excluded_names, split(use.value(), ',')); }},
    {"-envnone", "", "Pass none of them", [](const Use& use) { use.program.environment.inherit_all = false; }},
    {"-envall", "", "Pass all of them (the default)",
     [](const Use& use) { use.program.environment.inherit_all = true; }},
    {"-genv", "NAME VALUE", "Like -env, for all programs",
     [](const Use& use) { assign(use.options.environment, use, use.values[0], use.values[1]); }},
    {"-genvlist PALS_ENVLIST", "NAME,...", "Like -envlist, for all programs",
     [](const Use& use) { inherit_only(use.options.environment, use.value()); }},
    {"-genvexcl --unset-env", "NAME,...", "Like -envexcl, for all programs",
     [](const Use& use) { append(use.options.environment.excluded_names, split(use.value(), ',')); }},
    {"-genvnone", "", "Like -envnone, for all programs",
     [](const Use& use) { use.options.environment.inherit_all = false; }},
    {"-genvall", "", "Like -envall, for all programs",
     [](const Use& use) { use.options.environment.inherit_all = true; }},
    {"-x --set-env", "NAME[=VALUE]", "Set a variable, or pass it on",
     [](const Use& use) { export_variable(use, use.value()); }},
    {"MCA_mca_base_env_list", "NAME[=VALUE];...", "The same for several",
     [](const Use& use) {
       for (const std::string& variable : split(use.value(), ';')) export_variable(use, variable);
     }},
    {"--mca --gmca --omca --prtemca --gprtemca --pmixmca --gpmixmca", "KEY VALUE",
     "Set a parameter of Open MPI. Only those that are named here have an effect",
     [](const Use& use) { use.options.mca_parameters.emplace_back("MCA_" + use.values[0], use.values[1]); }},
    {"-initial-errhandler", "NAME", "Set WEFT_INITIAL_ERRHANDLER for the program",
     [](const Use& use) { assign(use.program.environment, use, settings::initial_handler.name, use.value()); }},
    {"-memory-alloc-kinds", "KIND,...", "Set WEFT_MEMORY_ALLOC_KINDS for the program",
     [](const Use& use) { assign(use.program.environment, use, settings::memory_kinds.name, use.value()); }},

    {"", "", "Hosts:"},
    {"-host -H", "HOST[:SLOTS],...",
     "Where to run the program (default: the batch system's allocation, or this host). It picks from a host file",
     [](const Use& use) { append(use.program.hosts.listed, parse_host_list(use.value(), use.flag)); }, hosts},
    {"-hosts -hostlist PALS_HOSTLIST", "HOST[:SLOTS],...", "The same, and before the first program for all of them",
     [](const Use& use) { append(shared_or_own_hosts(use).listed, parse_host_list(use.value(), use.flag)); }, hosts},
    {"-f -hostfile -machinefile -machine --default-hostfile HYDRA_HOST_FILE I_MPI_HYDRA_HOST_FILE PALS_HOSTFILE "
     "MCA_orte_default_hostfile MCA_prte_default_hostfile",
     "FILE", "The same from a file, with lines NAME, NAME:SLOTS or NAME slots=SLOTS",
     [](const Use& use) {
       if (use.value() != "none" || use.flag.starts_with('-'))
         append(shared_or_own_hosts(use).file, read_host_file(use.value()));
     },
     hosts},
    {"-rmk HYDRA_RMK I_MPI_HYDRA_RMK", "NAME",
     "Take the hosts only from flux, slurm, pbs, lsf, sge, cobalt or ll. user: ignore the allocation",
     [](const Use& use) {
       use.options.resource_manager =
           parse_choice(use.flag, use.value(), {"user", "flux", "slurm", "pbs", "lsf", "sge", "cobalt", "ll"});
     }},
    {"-launcher -bootstrap HYDRA_LAUNCHER HYDRA_BOOTSTRAP I_MPI_HYDRA_BOOTSTRAP", "NAME",
     "ssh or rsh: use that even inside an allocation. fork: use only this host",
     [](const Use& use) {
       use.options.launcher = parse_choice(
           use.flag, use.value(), {"ssh", "rsh", "fork", "flux", "slurm", "pbs", "pbsdsh", "lsf", "sge", "ll", "pdsh"});
     }},
    {"-ssh", "", "The same as -launcher ssh", [](const Use& use) { use.options.launcher = "ssh"; }},
    {"-rsh", "", "The same as -launcher rsh", [](const Use& use) { use.options.launcher = "rsh"; }},
    {"-launcher-exec -bootstrap-exec --remote-shell", "COMMAND",
     "Reach other hosts with this, even inside an allocation (default: WEFT_REMOTE_SHELL)",
     [](const Use& use) { use.options.remote_shell = use.value(); }},
    {"HYDRA_LAUNCHER_EXEC HYDRA_BOOTSTRAP_EXEC I_MPI_HYDRA_BOOTSTRAP_EXEC MCA_plm_rsh_agent MCA_plm_ssh_agent",
     "COMMAND", "The remote shell, if WEFT_REMOTE_SHELL names none",
     [](const Use& use) { use.options.default_remote_shell = use.value().substr(0, use.value().find(" : ")); }},
    {"--launch-template", "COMMAND",
     "Let another launcher start the ranks, as in 'srun -n %N -- %C' (default: WEFT_LAUNCH_TEMPLATE)",
     [](const Use& use) { use.options.launch_template = use.value(); }},
    {"-localhost", "HOST", "The name or address at which an allocation's hosts reach this one",
     [](const Use& use) { use.options.own_address = use.value(); }},

    {"", "", "Mapping and ranking:"},
    {"-ppn -N --npernode -perhost -grr PALS_PPN I_MPI_PERHOST MCA_rmaps_ppr_n_pernode", "N",
     "Ranks per host; or allcores, or all for its hardware threads", set_ranks_per_host, ranks_per_host},
    {"--pernode -rr MCA_rmaps_ppr_pernode", "", "The same as -ppn 1",
     [](const Use& use) { use.options.mapping.ranks_per_host = use.options.mapping.ranks_per_host.value_or(1); },
     ranks_per_host},
    {"--map-by HYDRA_MAPPING MCA_rmaps_base_mapping_policy MCA_rmaps_default_mapping_policy",
     "[ppr:N:]LEVEL[:MODIFIER...]",
     "Deal the ranks out over the parts of this level in turn. Also slot, node, seq, pe-list=CORES and\n"
     "      rankfile:file=FILE. Modifiers: PE=N, SPAN, ORDERED, HWTCPUS, NOLOCAL, OVERSUBSCRIBE, NOOVERSUBSCRIBE",
     [](const Use& use) { set_map_by(use, use.value()); }, mapping},
    {"--bynode", "", "The same as --map-by node", [](const Use& use) { set_map_by(use, "node"); }, mapping},
    {"--byslot", "", "The same as --map-by slot", [](const Use& use) { set_map_by(use, "slot"); }, mapping},
    {"--bycore", "", "The same as --map-by core", [](const Use& use) { set_map_by(use, "core"); }, mapping},
    {"--bysocket", "", "The same as --map-by package", [](const Use& use) { set_map_by(use, "package"); }, mapping},
    {"--ppr MCA_rmaps_ppr_pattern", "N:LEVEL", "The same as --map-by ppr:N:LEVEL",
     [](const Use& use) { set_map_by(use, "ppr:" + use.value()); }, mapping},
    {"--npersocket MCA_rmaps_ppr_n_persocket", "N", "N ranks on each package, and by default bound to it",
     [](const Use& use) {
       set_map_by(use, text("ppr:{}:package", use.count()));
       use.options.implied_bind_level = Level::package;
     },
     mapping},
    {"MCA_rmaps", "seq", "The same as --map-by seq",
     [](const Use& use) {
       if (use.value() == "seq") set_map_by(use, "seq");
     },
     mapping},
    {"--rankfile -rf MCA_orte_rankfile MCA_rmaps_rank_file_path", "FILE",
     "Each rank's host and cores, in lines such as: rank 0=node1 slot=1:0-2",
     [](const Use& use) { use.options.mapping.rank_file = use.value(); }, mapping},
    {"-rankmap", "N,...", "Each rank's host, by its place in the list of hosts", set_rank_map, placement},
    {"--rank-by MCA_rmaps_base_ranking_policy MCA_rmaps_default_ranking_policy", "ORDER",
     "Number the mapped ranks by slot, node, fill, span, or LEVEL[:span|:fill] (default: as they were mapped)",
     [](const Use& use) { set_rank_by(use, use.value()); }, placement},
    {"MPICH_RANK_REORDER_METHOD", "0|1", "Cray's name for --rank-by node, and for the default",
     [](const Use& use) {
       const bool is_round_robin = parse_choice(use.flag, use.value(), {"0", "1"}) == "0";
       if (is_round_robin && use.options.ranking.order == Ranking::Order::as_mapped) set_rank_by(use, "node");
     },
     placement},
    {"-order-nodes", "ORDER", "Sort the hosts by their slots: ascending or descending",
     [](const Use& use) {
       using enum MappingOptions::HostOrder;
       const std::string order = parse_choice(use.flag, use.value(), {"ascending", "descending"});
       use.options.mapping.host_order = order == "ascending" ? ascending : descending;
     },
     placement},
    {"--nolocal -skip-launch-node MCA_rmaps_base_no_schedule_local", "", "Put no rank on this host",
     [](const Use& use) { use.options.mapping.avoids_launcher = true; }, placement},
    {"--oversubscribe MCA_rmaps_base_oversubscribe", "", "Let ranks share the cores that PE=N gives them",
     [](const Use& use) { use.options.binding.may_overload = true; }},
    {"--nooversubscribe MCA_rmaps_base_no_oversubscribe", "", "Refuse more ranks than slots",
     [](const Use& use) { use.options.mapping.may_oversubscribe = false; }},

    {"", "", "Binding:"},
    {"--bind-to HYDRA_BINDING MCA_hwloc_base_binding_policy MCA_hwloc_default_binding_policy", "LEVEL[:N]",
     "Bind each rank to N of hwthread, core, l1cache, l2cache, l3cache, numa or package; or none; or rr; or\n"
     "      user:0,2+3,... (default: an equal share of the cores, or none if ranks outnumber them)",
     [](const Use& use) { set_bind_to(use, use.value()); }, binding},
    {"--bind-to-core", "", "The same as --bind-to core", [](const Use& use) { set_bind_to(use, "core"); }, binding},
    {"--bind-to-socket", "", "The same as --bind-to package", [](const Use& use) { set_bind_to(use, "package"); },
     binding},
    {"--cpu-bind PALS_CPU_BIND", "[verbose,]KIND",
     "none, numa, socket, core, thread, depth, list:0-3:4-7:... or mask:0xf,0xf0,...", set_cpu_bind, binding},
    {"-d --depth PALS_DEPTH", "N", "Bind each rank to N hardware threads, or cores with --cpu-bind core",
     [](const Use& use) { use.options.depth = use.count(); }, placement},
    {"--cpus-per-rank --cpus-per-proc MCA_rmaps_base_cpus_per_proc MCA_rmaps_base_cpus_per_rank", "N",
     "Bind each rank to N cores", [](const Use& use) { use.options.binding.cpus_per_rank = use.count(); }, placement},
    {"--cpu-set --cpu-list MCA_hwloc_base_cpu_set MCA_hwloc_base_cpu_list MCA_hwloc_default_cpu_list", "CORES",
     "Use only these cores of each host, as in 0,2-5",
     [](const Use& use) { use.options.binding.cpu_set = parse_numbers(use.flag, use.value()); }, placement},
    {"--use-hwthread-cpus MCA_hwloc_base_use_hwthreads_as_cpus", "", "Count hardware threads as cores",
     [](const Use& use) { use.options.binding.cpu = Level::hwthread; }, placement},
    {"-binding", "NAME=VALUE;...", "pin, cell, map, domain and order, as in the next variables", set_pin_properties,
     binding},
    {"I_MPI_PIN_CELL", "unit|core", "Whether hardware threads count as cores", set_pin_cell, binding},
    {"I_MPI_PIN_PROCESSOR_LIST I_MPI_PIN_PROCS", "CPUS",
     "A CPU for each rank, as in 0,3,5-7; or all, allcores or allsocks, with :map=bunch or :map=scatter",
     set_pin_processors, binding},
    {"I_MPI_PIN_DOMAIN", "DOMAIN",
     "auto, core, cache1, cache2, cache3, numa, socket, node, [MASK,...], or omp or N hardware threads", set_pin_domain,
     binding},
    {"I_MPI_PIN_ORDER", "ORDER", "compact, bunch or scatter", set_pin_order, mapping},
    {"MV2_CPU_BINDING_POLICY MVP_CPU_BINDING_POLICY", "POLICY", "bunch, scatter or hybrid", set_mvapich_policy,
     mapping},
    {"MV2_CPU_BINDING_LEVEL MVP_CPU_BINDING_LEVEL", "LEVEL", "core, socket or numanode", set_mvapich_level, binding},
    {"MV2_THREADS_PER_PROCESS MVP_THREADS_PER_PROCESS", "N", "Bind each rank to N cores",
     [](const Use& use) { use.options.binding.cpus_per_rank = use.count(); }, binding},
    {"MV2_CPU_MAPPING MVP_CPU_MAPPING", "CPUS:...", "Each rank's CPUs, as in 0:2,3:4-7",
     [](const Use& use) { use.options.binding.listed_cpus = parse_number_sets(use.flag, use.value(), ':', ','); },
     binding},
    {"I_MPI_PIN MV2_ENABLE_AFFINITY MVP_ENABLE_AFFINITY", "off", "The same as --bind-to none", set_pin_switch, binding},
    {"-membind --mem-bind HYDRA_MEMBIND PALS_MEM_BIND MCA_hwloc_base_mem_alloc_policy", "KIND",
     "Take memory from these NUMA nodes: none, firsttouch, local, bind:0,1, interleave:0,1, or for each rank\n"
     "      list:0:1:..., prefer:0:1:... or mask:0x1,0x2,...",
     set_memory_bind, placement},
    {"--gpus-per-rank -gpus-per-proc", "N", "Show each rank only the N GPUs that are nearest to its cores",
     [](const Use& use) { use.options.binding.gpus_per_rank = use.count(); }, placement},

    {"", "", "Input and output:"},
    {"--stdin -s", "RANK|none", "The rank that reads standard input (default: 0)", set_input_rank},
    {"-l --label -prepend-rank --tag-output PALS_LABEL", "", "Start each line of output with [RANK]",
     [](const Use& use) { use.options.output.label = rank_label; }},
    {"-prepend-pattern", "PATTERN", "Start it with this, where %r is the rank, %h its host and %t the time",
     [](const Use& use) { use.options.output.label = checked_pattern(use); }},
    {"--timestamp-output -prepend-timestamp", "", "Start it with the time",
     [](const Use& use) { use.options.output.stamps_time = true; }},
    {"--merge-stderr-to-stdout", "", "Send each rank's errors where its output goes",
     [](const Use& use) { use.options.output.merges_errors = true; }},
    {"-outfile-pattern", "PATTERN", "Send the ranks' output to files, as in out.%r",
     [](const Use& use) { use.options.output.output_file = checked_pattern(use); }},
    {"-errfile-pattern", "PATTERN", "The same for their errors",
     [](const Use& use) { use.options.output.errors_file = checked_pattern(use); }},
    {"--output-filename", "FOLDER[:nocopy]", "Also write each rank's streams to FOLDER/1/rank.N/stdout and stderr",
     [](const Use& use) { set_output(use, "dir=" + use.value()); }},
    {"--output", "WORD,...", "tag, timestamp, merge, dir=FOLDER[:nocopy] or file=NAME[:nocopy]",
     [](const Use& use) { set_output(use, use.value()); }},

    {"", "", "Reports:"},
    {"--report-bindings --display-map --display-devel-map -print-rank-map MCA_hwloc_base_report_bindings "
     "MV2_SHOW_CPU_BINDING",
     "", "Print each rank's host and CPUs before it starts",
     [](const Use& use) { use.options.report_bindings = true; }},
    {"--display-allocation", "", "Print the hosts and their slots",
     [](const Use& use) { use.options.report_slots = true; }},
    {"--display", "WORD,...", "map, bindings or allocation", set_display},
    {"--do-not-launch -show", "", "Print where the ranks would go if all hosts were like this one, and start nothing",
     [](const Use& use) { use.options.starts_ranks = false; }},
    {"-print-all-exitcodes", "", "Print how each rank ends",
     [](const Use& use) { use.options.output.reports_statuses = true; }},
    {"--profile", "FILE", "Write a profile of the job: a page, or only its numbers if FILE ends in .json",
     [](const Use& use) { assign(use.options.environment, use, settings::profile.name, absolute_path(use.value())); }},
    {"--timeline", "FILE", "Write a timeline of the job's MPI calls, which Perfetto opens",
     [](const Use& use) { assign(use.options.environment, use, settings::timeline.name, absolute_path(use.value())); }},
    {"-h --help", "", "Print this text", [](const Use& use) { use.options.action = Options::Action::show_help; }},
    {"-V --version -info", "", "Print the version",
     [](const Use& use) { use.options.action = Options::Action::show_version; }},

    {"", "", "Accepted for other launchers' scripts, and ignored:"},
    {"--allow-run-as-root -export -export-all -pmi-port --line-buffer -ordered-output --abort-on-failure "
     "--no-transfer --no-label --hetero-nodes --do-not-resolve --disable-recovery",
     "", "Weft does this anyway", ignore},
    {"-q --quiet -v -verbose --show-progress --debug-daemons --leave-session-attached", "",
     "They set how much a launcher says of itself", ignore},
    {"--get-stack-traces --report-state-on-timeout", "", "Weft shows where the ranks were at --timeout anyway", ignore},
    {"-enable-x -disable-x -disable-hostname-propagation --enable-prefix-by-default --noprefix --novm --no-vni "
     "--single-node-vni --no-line-buffer --sstartup --no-sstartup -legacy -noconf",
     "", "They concern another launcher's insides", ignore},
    {"-demux -iface -topolib --prefix --pmi --personality --tmpdir -branch-count", "VALUE", "So do these", ignore},

    {"", "", "Refused:"},
    {"-soft -arch -file --add-host --add-hostfile -hosts-group --max-vm-size --cartofile PALS_SOFT "
     "MCA_orte_set_default_slots MCA_prte_set_default_slots",
     "VALUE", "Give the hosts with -hosts or -f, and the ranks with -n", refuse},
    {"I_MPI_PIN_PROCESSOR_EXCLUDE_LIST MV2_HYBRID_BINDING_POLICY MVP_HYBRID_BINDING_POLICY MCA_hwloc_base_slot_list",
     "VALUE", "Choose the CPUs with --map-by, --cpu-set or --cpu-bind list:", refuse, binding},
    {"MCA_rmaps_rank_file_physical", "", "A rank file counts cores as lstopo's logical numbers do", refuse, placement},
    {"I_MPI_PIN_RESPECT_CPUSET", "off", "Ranks stay within the CPUs that their launcher may use", refuse_if_off,
     binding},
    {"I_MPI_BIND_NUMA I_MPI_HBW_POLICY", "VALUE", "Choose the memory with --mem-bind", refuse, placement},
    {"--gpu-bind PALS_GPU_BIND", "VALUE", "Choose the GPUs with --gpus-per-rank", refuse, placement},
    {"--tune -am -paramfile --prepend-env --append-env HYDRA_CONFIG_FILE", "VALUE",
     "Give the flags on the command line, and the variables with -x", refuse},
    {"--preload-binary --preload-files --transfer -hybrid-hosts --set-cwd-to-session-dir", "",
     "The program and its folder must have the same path on all hosts", refuse},
    {"--debug --debugger -tv -gdb -xterm -gtool -aps -trace -check_mpi", "",
     "Put the tool in front of the program, start mpiexec in the debugger, or use --profile", refuse},
    {"--max-restarts", "", "With --with-ft ulfm, the program can spawn a replacement", refuse},
    {"--dvm --hnp --ompi-server -nameserver --launch-agent --report-uri --report-pid --xml --rlimits -sg", "",
     "Weft's launcher has no such service", refuse},
};

Words spellings_of(const Flag& flag, bool with_dash) {
  Words spellings = split(flag.spellings, ' ');
  std::erase_if(spellings, [&](const std::string& spelling) { return spelling.starts_with('-') != with_dash; });
  return spellings;
}

}  // namespace

Words Flag::flags() const { return spellings_of(*this, true); }
Words Flag::variables() const { return spellings_of(*this, false); }

std::span<const Flag> all_flags() { return flag_table; }

void refuse(const Use& use) {
  stop(exit_status::usage, "{} is not supported. {}{}", use.flag, use.declaration.help,
       use.flag.starts_with('-') ? "" : ". Unset it");
}

}  // namespace weft::tools
