import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.types.LongValue;

/** Counts a window's records in place. */
public final class Count implements AggregateFunction<Long, LongValue, Long> {
  private static final long serialVersionUID = 1L;

  @Override
  public LongValue createAccumulator() {
    return new LongValue();
  }

  @Override
  public LongValue add(Long key, LongValue count) {
    count.setValue(count.getValue() + 1);
    return count;
  }

  @Override
  public LongValue merge(LongValue count, LongValue other) {
    count.setValue(count.getValue() + other.getValue());
    return count;
  }

  @Override
  public Long getResult(LongValue count) {
    return count.getValue();
  }
}
