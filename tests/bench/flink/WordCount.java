import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.connector.file.sink.FileSink;
import org.apache.flink.connector.file.src.FileSource;
import org.apache.flink.connector.file.src.reader.TextLineInputFormat;
import org.apache.flink.core.fs.Path;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.filesystem.bucketassigners.BasePathBucketAssigner;
import org.apache.flink.util.Collector;

/**
 * The Flink counterpart of the wordcount sample: every word crosses the keyed edge as its own record.
 *
 * <p>Arguments: INPUT OUTPUT_DIR [CHECKPOINT_INTERVAL_MS]. Text is read and written as ISO-8859-1, which maps bytes to
 * characters one to one, because the input is not valid UTF-8.
 */
public final class WordCount {
  private WordCount() {}

  public static void main(String[] args) throws Exception {
    if (args.length < 2 || args.length > 3) {
      throw new IllegalArgumentException("usage: WordCount INPUT OUTPUT_DIR [CHECKPOINT_INTERVAL_MS]");
    }
    Configuration tuning = new Configuration();
    tuning.set(PipelineOptions.OBJECT_REUSE, true);
    tuning.set(PipelineOptions.GENERIC_TYPES, false); // Fail rather than fall back to Kryo, which is slow.

    StreamExecutionEnvironment job = StreamExecutionEnvironment.getExecutionEnvironment(tuning);
    job.setRuntimeMode(RuntimeExecutionMode.STREAMING);
    if (args.length == 3) {
      job.enableCheckpointing(Long.parseLong(args[2]));
    }
    job.fromSource(lines(new Path(args[0])), WatermarkStrategy.noWatermarks(), "lines")
        .flatMap(WordCount::split, Types.STRING)
        .keyBy(word -> word, Types.STRING)
        .transform("count", Types.STRING, new CountOperator())
        .sinkTo(partFiles(new Path(args[1])));
    job.execute("wordcount");
  }

  private static FileSource<String> lines(Path input) {
    return FileSource.forRecordStreamFormat(new TextLineInputFormat(StandardCharsets.ISO_8859_1.name()), input).build();
  }

  private static FileSink<String> partFiles(Path directory) {
    return FileSink.forRowFormat(directory, WordCount::writeLine)
        .withBucketAssigner(new BasePathBucketAssigner<>())
        .build();
  }

  private static void writeLine(String line, OutputStream out) throws IOException {
    out.write(line.getBytes(StandardCharsets.ISO_8859_1));
  }

  /** A plain scan, because a regular expression would cost Flink time that is not the engine's. */
  private static void split(String line, Collector<String> words) {
    int start = 0;
    for (int end = 0; end <= line.length(); ++end) {
      if (end == line.length() || isAsciiSpace(line.charAt(end))) {
        if (end > start) {
          words.collect(line.substring(start, end));
        }
        start = end + 1;
      }
    }
  }

  private static boolean isAsciiSpace(char c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
  }
}
