#include <millrace/plugin.h>
#include <millrace/sqlite.h>

namespace millrace {

MILLRACE_UNIT(SqliteOutput, "sqlite-output", "inserts or upserts into an SQLite table, exactly once",
              SqliteOutput::Options{});

}  // namespace millrace
