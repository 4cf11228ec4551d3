#include <millrace/plugin.h>
#include <millrace/postgres.h>

namespace millrace {

MILLRACE_UNIT(PostgresOutput, "postgres-output", "inserts or upserts into a PostgreSQL table, exactly once",
              PostgresOutput::Options{});

}  // namespace millrace
