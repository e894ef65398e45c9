# A Databricks asset bundle that runs `commintent weekly --introduce` each Monday. See docs/cluster.md.
#
#   make databricks && cd conf
#   databricks bundle deploy --var node_type=NODE_TYPE                      # on dedicated compute
#   databricks bundle deploy --var node_type=NODE_TYPE --target standard
#   databricks bundle deploy --target serverless

bundle:
  name: commintent

sync:
  paths: [../dist/databricks]

variables:
  archive:
    description: A table of posts, or a schema with the tables posts, interactions, users and follows
    default: main.community
  schema:
    description: Where introductions_shown, messages, unmatched and weekly_runs are kept
    default: main.community
  scratch:
    description: A folder in a volume, for intermediate files
    default: /Volumes/main/community/scratch
  node_type:
    description: A node type of your cloud, with at least 8 GB for each core. Serverless compute needs none.
    default: NODE_TYPE

resources:
  jobs:
    weekly_contacts:
      name: commintent weekly
      schedule:
        quartz_cron_expression: 0 0 6 ? * MON
        timezone_id: UTC
      max_concurrent_runs: 1
      tasks:
        - task_key: weekly
          max_retries: 2
          python_wheel_task:
            package_name: commintent
            entry_point: commintent
            parameters:
              - weekly
              - table:${var.archive}
              - --introduce
              # For pairs that people have dismissed, add: - --exclude=table:CATALOG.SCHEMA.TABLE
              - --date={{job.start_time.iso_date}}
              - --set=output.catalog=${var.schema}
              - --set=engine.scratch=${var.scratch}

targets:
  default:
    default: true
    resources:
      jobs:
        weekly_contacts:
          tasks:
            - task_key: weekly
              libraries:
                - whl: ../dist/databricks/*.whl
                - maven:
                    coordinates: io.graphframes:graphframes-spark4_2.13:0.12.3
              new_cluster:
                spark_version: 17.3.x-scala2.13
                data_security_mode: SINGLE_USER
                node_type_id: ${var.node_type}
                num_workers: 2
                # The work is in Python. Left alone, the JVM's heap takes all but about 1.3 GB for each core.
                spark_conf:
                  spark.executor.memory: 4g
                  spark.driver.memory: 4g

  standard:
    resources:
      jobs:
        weekly_contacts:
          tasks:
            - task_key: weekly
              libraries:
                - whl: ../dist/databricks/*.whl
              new_cluster:
                spark_version: 17.3.x-scala2.13
                data_security_mode: USER_ISOLATION
                node_type_id: ${var.node_type}
                num_workers: 2
                spark_conf:
                  spark.executor.memory: 4g
                  spark.driver.memory: 4g

  serverless:
    resources:
      jobs:
        weekly_contacts:
          environments:
            - environment_key: commintent
              spec:
                environment_version: "4"
                dependencies:
                  - ../dist/databricks/*.whl
          tasks:
            - task_key: weekly
              environment_key: commintent
