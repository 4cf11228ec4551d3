#include <millrace/millrace.h>
#include <millrace/postgres.h>
#include <millrace/sqlite.h>

#include <string>

using namespace millrace;

int main(int argc, char** argv) {
  FileInput::Options input;
  TableOptions table;
  std::string postgres;
  std::string schema;
  std::string sqlite;
  int tasks = 2;
  CommandLine flags("Loads the records of files into a table, each exactly once.");
  flags.addOptions(input)
      .addOptions(table)
      .add("postgres", postgres, "libpq's 'host=... dbname=...' or 'postgresql://...'")
      .add("schema", schema, "the table's schema in PostgreSQL")
      .add("sqlite", sqlite, "an SQLite file, in place of PostgreSQL")
      .add("parallelism", tasks, "the number of tasks that write to PostgreSQL")
      .parse(argc, argv);

  // Of a key's rows the last is to win, so for an upsert one task reads them in order, and one writes them.
  const bool upserts = !table.upsertBy.empty();
  TopologyBuilder builder(Mode::Local, "load_table");
  builder.setInput<FileInput>("files", upserts ? 1 : tasks, input);
  UnitDefinition& rows =
      sqlite.empty()
          ? builder.setOutput<PostgresOutput>("table", tasks, PostgresOutput::Options{postgres, table, schema})
          : builder.setOutput<SqliteOutput>("table", 1, SqliteOutput::Options{sqlite, table});
  upserts ? rows.fieldsGrouping("files", table.upsertBy) : rows.localOrShuffleGrouping("files");
  return TopologySubmitter::submit(builder, flags);
}
