import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.api.connector.source.lib.NumberSequenceSource;
import org.apache.flink.api.connector.source.lib.util.IteratorSourceEnumerator;

/**
 * Numbers the generator's rounds so that the tasks take turns, as Millrace's do, and keep abreast in event time.
 *
 * <p>A plain sequence gives each task one stretch, so the later task's windows would stay open to the end.
 */
public final class Rounds extends NumberSequenceSource {
  private static final long serialVersionUID = 1L;

  private final long each;
  private final int tasks;

  public Rounds(long rounds, int tasks) {
    super(0, rounds - 1);
    if (rounds % tasks != 0) {
      throw new IllegalArgumentException(tasks + " tasks cannot share " + rounds + " rounds equally");
    }
    this.each = rounds / tasks;
    this.tasks = tasks;
  }

  /** The round that a number of this source stands for. */
  public long roundOf(long number) {
    return number % each * tasks + number / each;
  }

  /** Gives no task a second split, with which its time would start over. */
  @Override
  public SplitEnumerator<NumberSequenceSplit, Collection<NumberSequenceSplit>> createEnumerator(
      SplitEnumeratorContext<NumberSequenceSplit> context) {
    List<NumberSequenceSplit> splits = splitNumberRange(getFrom(), getTo(), tasks);
    Set<Integer> served = new HashSet<>();
    return new IteratorSourceEnumerator<>(context, splits) {
      @Override
      public void handleSplitRequest(int task, String host) {
        if (served.add(task)) {
          super.handleSplitRequest(task, host);
        } else {
          context.signalNoMoreSplits(task);
        }
      }
    };
  }
}
