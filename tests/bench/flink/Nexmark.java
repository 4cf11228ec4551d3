import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Set;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.FlatMapFunction;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.api.java.tuple.Tuple3;
import org.apache.flink.api.java.tuple.Tuple4;
import org.apache.flink.api.java.typeutils.ValueTypeInfo;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.connector.file.sink.FileSink;
import org.apache.flink.core.fs.Path;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.filesystem.bucketassigners.BasePathBucketAssigner;
import org.apache.flink.streaming.api.windowing.assigners.EventTimeSessionWindows;
import org.apache.flink.streaming.api.windowing.assigners.SlidingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.assigners.WindowAssigner;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.Collector;

/**
 * The Flink counterpart of the nexmark sample's queries 3, 5, 7, 8 and 11. Each generates only the streams it reads.
 *
 * <p>Arguments: QUERY EVENTS OUTPUT_DIR CHECKPOINT_INTERVAL_MS.
 */
public final class Nexmark {
  private static final Duration LENGTH = Duration.ofSeconds(10);
  private static final Duration SLIDE = Duration.ofSeconds(2);
  private static final Set<String> LOCAL_STATES = Set.of("OR", "ID", "CA");
  private static final TypeInformation<Tuple4<Long, Long, Long, Long>> NUMBERS =
      Types.TUPLE(Types.LONG, Types.LONG, Types.LONG, Types.LONG);

  private final DataStream<Long> rounds;

  private Nexmark(StreamExecutionEnvironment job, long events) {
    Rounds source = new Rounds(events / Generator.ROUND, job.getParallelism());
    rounds = job.fromSource(source, WatermarkStrategy.noWatermarks(), "rounds").map(source::roundOf, Types.LONG);
  }

  public static void main(String[] args) throws Exception {
    if (args.length != 4) {
      throw new IllegalArgumentException("usage: Nexmark QUERY EVENTS OUTPUT_DIR CHECKPOINT_INTERVAL_MS");
    }
    Configuration tuning = new Configuration();
    tuning.set(PipelineOptions.OBJECT_REUSE, true);
    tuning.set(PipelineOptions.GENERIC_TYPES, false); // Fail rather than fall back to Kryo, which is slow.

    StreamExecutionEnvironment job = StreamExecutionEnvironment.getExecutionEnvironment(tuning);
    job.setRuntimeMode(RuntimeExecutionMode.STREAMING);
    job.enableCheckpointing(Long.parseLong(args[3]));
    new Nexmark(job, Long.parseLong(args[1])).query(Integer.parseInt(args[0])).sinkTo(partFiles(new Path(args[2])));
    job.execute("nexmark");
  }

  private DataStream<String> query(int number) {
    switch (number) {
      case 3:
        return localItemSuggestion();
      case 5:
        return hotItems();
      case 7:
        return highestBid();
      case 8:
        return newUsers();
      case 11:
        return userSessions();
      default:
        throw new IllegalArgumentException("there is no query " + number + "; choose 3, 5, 7, 8 or 11");
    }
  }

  private DataStream<String> localItemSuggestion() {
    DataStream<Tuple4<Long, String, String, String>> locals =
        persons()
            .filter(person -> LOCAL_STATES.contains(person.state))
            .map(person
                -> Tuple4.of(person.id, person.name, person.city, person.state),
                Types.TUPLE(Types.LONG, Types.STRING, Types.STRING, Types.STRING));
    DataStream<Tuple2<Long, Long>> items =
        auctions()
            .filter(auction -> auction.category == 10)
            .map(auction -> Tuple2.of(auction.seller, auction.id), Types.TUPLE(Types.LONG, Types.LONG));
    return locals.connect(items).keyBy(person -> person.f0, item -> item.f0, Types.LONG).flatMap(new Sellers());
  }

  private DataStream<String> hotItems() {
    DataStream<Long> auctions = bids().map(bid -> bid.auction, Types.LONG);
    return highest(counts(auctions, SlidingEventTimeWindows.of(LENGTH, SLIDE)), SLIDE, 3)
        .map(Nexmark::countRow, Types.STRING);
  }

  private DataStream<String> highestBid() {
    return highest(bids().map(bid -> Tuple4.of(bid.auction, bid.bidder, bid.price, bid.time), NUMBERS), LENGTH, 2)
        .map(bid -> bid.f0 + "\t" + bid.f1 + "\t" + bid.f2 + "\t" + timeText(bid.f3), Types.STRING);
  }

  private DataStream<String> newUsers() {
    DataStream<Tuple3<Long, String, Long>> people = persons().map(
        person -> Tuple3.of(person.id, person.name, person.time), Types.TUPLE(Types.LONG, Types.STRING, Types.LONG));
    DataStream<Long> sellers = auctions()
                                   .map(auction -> auction.seller, Types.LONG)
                                   .keyBy(seller -> seller, Types.LONG)
                                   .window(TumblingEventTimeWindows.of(LENGTH))
                                   .reduce((first, second) -> first);
    return people.join(sellers)
        .where(person -> person.f0, Types.LONG)
        .equalTo(seller -> seller, Types.LONG)
        .window(TumblingEventTimeWindows.of(LENGTH))
        .apply((person, seller) -> newUserRow(person), Types.STRING);
  }

  private DataStream<String> userSessions() {
    return counts(bids().map(bid -> bid.bidder, Types.LONG), EventTimeSessionWindows.withGap(LENGTH))
        .map(Nexmark::countRow, Types.STRING);
  }

  private DataStream<Generator.Person> persons() {
    return events(Generator::persons, Generator.Person.class);
  }

  private DataStream<Generator.Auction> auctions() {
    return events(Generator::auctions, Generator.Auction.class);
  }

  private DataStream<Generator.Bid> bids() {
    return events(Generator::bids, Generator.Bid.class);
  }

  private <T extends Generator.Event> DataStream<T> events(FlatMapFunction<Long, T> generator, Class<T> type) {
    return rounds.flatMap(generator, Types.POJO(type))
        .assignTimestampsAndWatermarks(
            WatermarkStrategy.<T>forMonotonousTimestamps().withTimestampAssigner((event, previous) -> event.time));
  }

  /** Gives (start, end, key, count) for each key and window. */
  private static DataStream<Tuple4<Long, Long, Long, Long>> counts(
      DataStream<Long> keys, WindowAssigner<Object, TimeWindow> windows) {
    return keys.keyBy(key -> key, Types.LONG)
        .window(windows)
        .aggregate(new Count(), Nexmark::emitCount, ValueTypeInfo.LONG_VALUE_TYPE_INFO, NUMBERS);
  }

  private static void emitCount(
      Long key, TimeWindow window, Iterable<Long> count, Collector<Tuple4<Long, Long, Long, Long>> out) {
    out.collect(Tuple4.of(window.getStart(), window.getEnd(), key, count.iterator().next()));
  }

  /** Gives the rows of each tumbling window that are highest in {@code field}. */
  private static DataStream<Tuple4<Long, Long, Long, Long>> highest(
      DataStream<Tuple4<Long, Long, Long, Long>> rows, Duration length, int field) {
    TypeInformation<List<Tuple4<Long, Long, Long, Long>>> list = Types.LIST(NUMBERS);
    return rows.windowAll(TumblingEventTimeWindows.of(length))
        .aggregate(new Highest<>(field), list, list)
        .flatMap((best, out) -> best.forEach(out::collect), NUMBERS);
  }

  private static String countRow(Tuple4<Long, Long, Long, Long> count) {
    return timeText(count.f0) + "\t" + timeText(count.f1) + "\t" + count.f2 + "\t" + count.f3;
  }

  private static String newUserRow(Tuple3<Long, String, Long> person) {
    return person.f0 + "\t" + person.f1 + "\t" + timeText(person.f2 - person.f2 % LENGTH.toMillis());
  }

  /** Unlike {@code Instant.toString}, this drops all the trailing zeros of the fraction. */
  private static String timeText(long milliseconds) {
    return DateTimeFormatter.ISO_OFFSET_DATE_TIME.format(Instant.ofEpochMilli(milliseconds).atOffset(ZoneOffset.UTC));
  }

  private static FileSink<String> partFiles(Path directory) {
    return FileSink.forRowFormat(directory, Nexmark::writeRow)
        .withBucketAssigner(new BasePathBucketAssigner<>())
        .build();
  }

  private static void writeRow(String row, OutputStream out) throws IOException {
    out.write((row + "\n").getBytes(StandardCharsets.UTF_8));
  }
}
