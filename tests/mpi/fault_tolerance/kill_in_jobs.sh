#!/bin/sh
# kill_in_jobs.sh COMMAND...: runs the job with TEST_SEEDS seeds, from TEST_SEED on.
first=${TEST_SEED:-1}
for seed in $(seq "$first" $((first + ${TEST_SEEDS:-3} - 1))); do
  output=$(TEST_SEED=$seed "$@" 2>&1) && echo "$output" | grep "^recovered" && continue
  echo "$output"
  echo "failed with TEST_SEED=$seed"
  exit 1
done
