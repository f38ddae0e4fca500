#include "probe/environment.hpp"

#include <gmock/gmock.h>

#include <cstdlib>
#include <tuple>

namespace fabricvet::probe {
namespace {

using testing::HasSubstr;
using testing::Optional;

/// The second of eight tasks of an srun step, with some variables added or changed.
Environment step(Environment changes = {}) {
  changes.insert({{"SLURM_JOB_ID", "41"},
                  {"SLURM_NTASKS", "8"},
                  {"SLURM_STEP_ID", "0"},
                  {"SLURM_STEP_NUM_TASKS", "8"},
                  {"SLURM_PROCID", "1"}});
  return changes;
}

std::tuple<std::string, int, int> launched(const Environment& environment) {
  const Launcher launcher = detect_launcher(environment);
  return {launcher.name, launcher.tasks, launcher.rank};
}

TEST(Environment, KeepsEqualsSignsInValues) {
  setenv("FABRICVET_PROBE_TEST", "a=b", 1);
  EXPECT_EQ(value_of(current_environment(), "FABRICVET_PROBE_TEST"), "a=b");
  unsetenv("FABRICVET_PROBE_TEST");
}

TEST(Launcher, SrunWithAnyPlugin) {
  EXPECT_EQ(launched(step()), std::tuple("srun", 8, 1));
  EXPECT_EQ(launched(step({{"PMI_SIZE", "8"}, {"PMI_RANK", "1"}})), std::tuple("srun", 8, 1));
}

TEST(Launcher, MpirunOutranksTheStepOfItsDaemons) {
  EXPECT_EQ(launched(step({{"OMPI_COMM_WORLD_SIZE", "64"}, {"OMPI_COMM_WORLD_RANK", "9"}})),
            std::tuple("mpirun", 64, 9));
  EXPECT_EQ(launched(step({{"MPI_LOCALNRANKS", "8"}, {"PMI_SIZE", "64"}, {"PMI_RANK", "9"}})),
            std::tuple("mpirun", 64, 9));
  EXPECT_EQ(launched({{"PMI_SIZE", "4"}, {"PMI_RANK", "3"}}), std::tuple("mpirun", 4, 3));
}

TEST(Launcher, NoneInABatchScriptOrInteractiveShell) {
  for (const Environment& environment :
       {Environment(), Environment{{"SLURM_NTASKS", "8"}, {"SLURM_PROCID", "0"}},
        step({{"SLURM_STEP_ID", "4294967290"}}), step({{"SLURM_PTY_PORT", "4000"}, {"SLURM_PROCID", "0"}})}) {
    EXPECT_EQ(launched(environment), std::tuple("", -1, -1));
    EXPECT_FALSE(missing_mpi_plugin(environment));
    EXPECT_FALSE(size_mismatch(detect_launcher(environment), 1));
  }
}

TEST(Launcher, MissingPluginNamesTheFlag) {
  EXPECT_THAT(missing_mpi_plugin(step()), Optional(HasSubstr("--mpi=pmix")));
  EXPECT_TRUE(missing_mpi_plugin(step({{"SLURM_PMIX_FENCE", "ring"}, {"PMIX_MCA_gds", "hash"}})));
  EXPECT_FALSE(missing_mpi_plugin(step({{"PMIX_RANK", "1"}})));
  EXPECT_FALSE(missing_mpi_plugin(step({{"PMI_FD", "5"}})));
  EXPECT_FALSE(missing_mpi_plugin(step({{"SLURM_STEP_NUM_TASKS", "1"}})));
  EXPECT_FALSE(missing_mpi_plugin(step({{"OMPI_COMM_WORLD_SIZE", "8"}})));
}

TEST(Launcher, SizeMismatchNamesBothCountsAndTheFix) {
  EXPECT_FALSE(size_mismatch({"srun", 8, 0}, 8));
  EXPECT_THAT(size_mismatch({"srun", 8, 0}, 1),
              Optional(HasSubstr("8 tasks, but MPI counts 1. Use `srun --mpi=pmix`")));
  EXPECT_THAT(size_mismatch({"mpirun", 8, 0}, 1), Optional(HasSubstr("built with")));
}

TEST(Provenance, TakesSettingsAndNoSecrets) {
  const auto taken = provenance_of(step({{"NCCL_IB_HCA", "mlx5"},
                                         {"OMPI_MCA_pml", "ucx"},
                                         {"HOME", "/home/a"},
                                         {"SLURM_JWT", "x"},
                                         {"OMPI_MCA_orte_precondition_transports", "x"},
                                         {"OMPI_MCA_btl_auth_key", "x"},
                                         {"NCCL_PLUGIN_TOKEN", "x"},
                                         {"NCCL_PROFILER_URL", "https://a:b@example.org"}}));
  const std::map<std::string, std::string> expected{{"slurm_job", "41"},
                                                    {"slurm_step", "0"},
                                                    {"env.SLURM_NTASKS", "8"},
                                                    {"env.NCCL_IB_HCA", "mlx5"},
                                                    {"env.OMPI_MCA_pml", "ucx"}};
  EXPECT_EQ(taken, expected);
}

}  // namespace
}  // namespace fabricvet::probe
