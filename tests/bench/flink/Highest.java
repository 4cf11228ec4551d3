import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.api.java.tuple.Tuple;

/** Keeps all the rows that share the highest number in one field. */
public final class Highest<T extends Tuple> implements AggregateFunction<T, List<T>, List<T>> {
  private static final long serialVersionUID = 1L;

  private final int field;

  public Highest(int field) {
    this.field = field;
  }

  @Override
  public List<T> createAccumulator() {
    return new ArrayList<>();
  }

  @Override
  public List<T> add(T row, List<T> rows) {
    int order = rows.isEmpty() ? 0 : Long.compare(row.<Long>getField(field), rows.get(0).<Long>getField(field));
    if (order > 0) {
      rows.clear();
    }
    if (order >= 0) {
      rows.add(row.copy()); // Flink may reuse the object.
    }
    return rows;
  }

  @Override
  public List<T> merge(List<T> rows, List<T> others) {
    others.forEach(row -> add(row, rows));
    return rows;
  }

  @Override
  public List<T> getResult(List<T> rows) {
    return rows;
  }
}
