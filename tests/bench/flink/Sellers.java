import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.api.java.tuple.Tuple4;
import org.apache.flink.streaming.api.functions.co.RichCoFlatMapFunction;
import org.apache.flink.util.Collector;

/** Joins persons (id, name, city, state) to their auctions (seller, id), whichever comes first, for ever. */
public final class Sellers
    extends RichCoFlatMapFunction<Tuple4<Long, String, String, String>, Tuple2<Long, Long>, String> {
  private static final long serialVersionUID = 1L;

  /** The person's part of a row. */
  private transient ValueState<String> seller;
  private transient ListState<Long> waiting;

  @Override
  public void open(OpenContext context) {
    seller = getRuntimeContext().getState(new ValueStateDescriptor<>("seller", Types.STRING));
    waiting = getRuntimeContext().getListState(new ListStateDescriptor<>("waiting", Types.LONG));
  }

  @Override
  public void flatMap1(Tuple4<Long, String, String, String> person, Collector<String> rows) throws Exception {
    String known = person.f1 + "\t" + person.f2 + "\t" + person.f3 + "\t";
    seller.update(known);
    for (long auction : waiting.get()) {
      rows.collect(known + auction);
    }
    waiting.clear();
  }

  @Override
  public void flatMap2(Tuple2<Long, Long> auction, Collector<String> rows) throws Exception {
    String known = seller.value();
    if (known == null) {
      waiting.add(auction.f1);
    } else {
      rows.collect(known + auction.f1);
    }
  }
}
