import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.java.typeutils.ValueTypeInfo;
import org.apache.flink.runtime.state.VoidNamespace;
import org.apache.flink.runtime.state.VoidNamespaceSerializer;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.types.LongValue;

/**
 * Counts words in Flink's keyed state and emits one line per word at the end of the input.
 *
 * <p>It is an operator because a process function would need a timer per key to see the end.
 */
public final class CountOperator
    extends AbstractStreamOperator<String> implements OneInputStreamOperator<String, String>, BoundedOneInput {
  private static final long serialVersionUID = 1L;

  private final ValueStateDescriptor<LongValue> descriptor =
      new ValueStateDescriptor<>("count", ValueTypeInfo.LONG_VALUE_TYPE_INFO);
  private transient ValueState<LongValue> state;

  @Override
  public void open() throws Exception {
    super.open();
    state = getPartitionedState(descriptor);
  }

  @Override
  public void processElement(StreamRecord<String> word) throws Exception {
    LongValue count = state.value();
    if (count == null) {
      state.update(new LongValue(1));
    } else {
      // Saves a second lookup and a boxed Long. Heap state copies on read while a snapshot runs, so this is safe.
      count.setValue(count.getValue() + 1);
    }
  }

  @Override
  public void endInput() throws Exception {
    getKeyedStateBackend().applyToAllKeys(VoidNamespace.INSTANCE, VoidNamespaceSerializer.INSTANCE, descriptor,
        (word, count) -> output.collect(new StreamRecord<>(word + "\t" + count.value().getValue() + "\n")));
  }
}
