#include "tests/fuzz/targets.h"

#include <millrace/state_declarer.h>

#include <set>

#include "client/package.h"
#include "connectors/records/json_writer.h"

#include "proto/run.pb.h"
#include "runtime/batch_reader.h"
#include "runtime/exchange.h"
#include "state/keyed_journal.h"
#include "storage/seal.h"
#include "tests/support/text_source.h"
#include "topology/layout.h"

namespace millrace::fuzz {
namespace {

template <class Parse>
bool accepts(Parse parse) {
  try {
    parse();
    return true;
  } catch (const Error&) {
    return false;
  }
}

struct Nested {
  std::optional<std::string> text;
  std::variant<int, std::set<double>> choice;
  std::map<std::int64_t, Value> values;
  std::vector<OwnedTuple> tuples;
};

/// A task with keyed state and two edges, one of them with a key of two fields.
struct Receiver {
  Receiver() {
    const auto stream = std::make_shared<StreamInfo>();
    stream->fields = {"key", "value"};
    reader.addEdge(stream, {0});
    reader.addEdge(stream, {1, 0});
    declarer.keyed("nested", state);
    auto& table = *static_cast<detail::KeyedTable*>(declarer.entries()[0].target);
    journal.emplace(table, declarer.entries()[0].codec, 1, true);
    reader.addTable(table);
  }

  void read(std::string_view records) {
    // Exactly as large as a real batch, so that a sanitizer sees any read outside it.
    std::vector<char> padded(kBatchHeadroom + records.size());
    std::ranges::copy(records, padded.begin() + kBatchHeadroom);
    reader.read({padded.data() + kBatchHeadroom, records.size()},
                [&](const Tuple& tuple, std::string_view /*anchors*/) {
                  state.value() = {tuple.toString(), std::set{0.5}, {{-1, tuple.getValue(1)}}, {tuple.copy()}};
                  if (tuple.isNull(1)) state.erase();
                  return true;
                });
  }

  BatchReader reader;
  KeyedValue<Nested> state;
  StateDeclarer declarer;
  std::optional<KeyedJournal> journal;
};

std::vector<std::string> batchSeeds() {
  std::string batch;
  std::uint8_t edge = 0;
  for (const Value& value : List{7, 0.5, "word", std::string(300, 'x'), List{true, Map{{"k", Bytes{"b"}}}}, nullptr}) {
    std::string storage;
    const detail::ValueView view = detail::viewOf(value, storage);
    const std::string values = detail::packAll(std::array{view, view});
    std::string header(values.size() < detail::kLongRecord ? 6 : 10, '\0');
    header[0] = static_cast<char>(std::min(values.size(), detail::kLongRecord));
    header[1] = static_cast<char>(edge ^= 1);
    if (header.size() == 10) detail::store(&header[6], static_cast<std::uint32_t>(values.size()));
    batch += header + values;
  }
  return {batch};
}

bool parseBatch(std::string_view bytes) {
  return accepts([&] { Receiver().read(bytes); });
}

std::vector<std::string> snapshotSeeds() {
  Receiver receiver;
  receiver.read(batchSeeds().front());
  detail::ByteWriter piece;
  receiver.journal->writePiece(piece);
  pb::SavedRun saved;
  saved.set_owner("owner");
  return {std::string(piece.bytes()), seal(saved)};
}

bool parseSnapshot(std::string_view bytes) {
  pb::SavedRun saved;
  return accepts([&] { unseal(bytes, saved, "it"); }) || accepts([&] {
           Receiver receiver;
           receiver.journal->readPiece(bytes);
           receiver.state.forEach([](const Tuple& key, const Nested&) { key.toString(); });
           receiver.read(batchSeeds().front());
           detail::ByteWriter piece;
           receiver.journal->writePiece(piece);
         });
}

std::vector<std::string> packageSeeds() {
  pb::Submission submission;
  submission.mutable_package()->set_format_version(kPackageFormat);
  pb::PackageFile& file = *submission.mutable_package()->add_files();
  file.set_path("bin/program");
  file.set_sha256(std::string(64, 'a'));
  pb::Plan& plan = *submission.mutable_plan();
  for (int unit = 0; unit < 2; ++unit) {
    plan.add_units()->set_tasks(2);
    plan.mutable_units(unit)->add_streams()->add_fields("field");
  }
  plan.add_edges()->set_to_unit(1);
  plan.mutable_edges(0)->add_keys(0);
  plan.mutable_edges(0)->set_grouping(pb::LOCAL_OR_SHUFFLE);
  return {submission.SerializeAsString()};
}

bool parsePackage(std::string_view bytes) {
  pb::Submission submission;
  if (!submission.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) ||
      !checkLimits(submission.plan()).empty() || !accepts([&] { checkPackage(submission.package()); })) {
    return false;
  }
  for (const pb::PackageFile& file : submission.package().files()) {
    if (!(fs::path("/worker") / file.path()).lexically_normal().string().starts_with("/worker/")) std::abort();
  }
  return !Layout(submission.plan()).chains().empty();
}

std::vector<std::string> recordSeeds() {
  return {"Title\r\n\r\ni;d;t;s\r\n1 000;-1.234,5;14 Mar 2024 3:04:05.6 pm +01:00;\"a;\"\"\n\"\r\n",
          R"({"i":1,"d":"$2","t":1710428645.5,"s":[{"a":null,"b":"\u00e9"}]})"};
}

bool parseRecords(std::string_view bytes) {
  ReadOptions options{bytes.starts_with('{') ? Format::JsonLines : Format::Csv};
  options.types = {{"i", "int"}, {"d", "double"}, {"t", "timestamp"}};
  return accepts([&] {
    RecordReader reader(options, std::make_unique<test::TextSource>(bytes, SIZE_MAX), "it");
    std::string json;
    for (auto status = reader.next(); status != RecordReader::Status::End; status = reader.next()) {
      if (status != RecordReader::Status::Record) continue;
      for (const detail::ValueView& value : reader.values()) appendJson(json, value, InvalidText::Escape);
    }
  });
}

}  // namespace

const std::map<std::string, Target>& targets() {
  static const std::map<std::string, Target> all{{"batches", {parseBatch, batchSeeds}},
                                                 {"snapshots", {parseSnapshot, snapshotSeeds}},
                                                 {"packages", {parsePackage, packageSeeds}},
                                                 {"records", {parseRecords, recordSeeds}}};
  return all;
}

}  // namespace millrace::fuzz
