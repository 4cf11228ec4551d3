import org.apache.flink.util.Collector;

/** The events of samples/nexmark/generator.h at its default seed, a round of 50 at a time. Times are milliseconds. */
public final class Generator {
  public static final int ROUND = 50;

  private static final int AUCTIONS = 3;
  private static final long FIRST_ID = 1000;
  private static final long SEED = 1;
  private static final String[] STATES = {"AZ", "CA", "ID", "OR", "WA", "WY"};
  private static final String[] CITIES = {"Phoenix", "Los Angeles", "Boise", "Portland", "Seattle", "Cheyenne"};
  private static final long[] SCALES = {1, 10, 100, 1000, 10000, 100000};
  private static final String PERSON_PADDING = "x".repeat(150);
  private static final String AUCTION_PADDING = "x".repeat(460);
  private static final String BID_PADDING = "x".repeat(68);

  public static class Event {
    public long time;
    public String extra;
  }

  public static final class Person extends Event {
    public long id;
    public String name;
    public String city;
    public String state;
  }

  public static final class Auction extends Event {
    public long id;
    public long seller;
    public long category;
    public long expires;
  }

  public static final class Bid extends Event {
    public long auction;
    public long bidder;
    public long price;
  }

  private Generator() {}

  public static void persons(long round, Collector<Person> out) {
    long event = round * ROUND;
    int place = (int) random(event, 0, 6);
    Person person = new Person();
    person.id = FIRST_ID + round;
    person.name = "person-" + person.id;
    person.city = CITIES[place];
    person.state = STATES[place];
    person.time = timeOf(event);
    person.extra = PERSON_PADDING;
    out.collect(person);
  }

  public static void auctions(long round, Collector<Auction> out) {
    Auction auction = new Auction();
    auction.extra = AUCTION_PADDING;
    for (int index = 0; index < AUCTIONS; ++index) {
      long event = round * ROUND + 1 + index;
      auction.id = FIRST_ID + round * AUCTIONS + index;
      auction.seller = pick(event, 0, round, 1000, 4, 0);
      auction.category = 10 + random(event, 2, 5);
      auction.time = timeOf(event);
      auction.expires = auction.time + 1 + random(event, 3, 333);
      out.collect(auction);
    }
  }

  public static void bids(long round, Collector<Bid> out) {
    Bid bid = new Bid();
    bid.extra = BID_PADDING;
    for (int place = 1 + AUCTIONS; place < ROUND; ++place) {
      long event = round * ROUND + place;
      bid.auction = pick(event, 0, round * AUCTIONS + AUCTIONS - 1, 100, 2, 0);
      bid.bidder = pick(event, 2, round, 1000, 4, 1);
      bid.price = (100 + random(event, 4, 900)) * SCALES[(int) random(event, 5, 6)];
      bid.time = timeOf(event);
      out.collect(bid);
    }
  }

  private static long timeOf(long event) {
    return 1700000000000L + event / 10;
  }

  /** The event's draw number {@code draw}, below {@code bound}. It is SplitMix64. */
  private static long random(long event, int draw, long bound) {
    long bits = SEED + (event * 8 + draw) * 0x9E3779B97F4A7C15L;
    bits = (bits ^ (bits >>> 30)) * 0xBF58476D1CE4E5B9L;
    bits = (bits ^ (bits >>> 27)) * 0x94D049BB133111EBL;
    return (((bits ^ (bits >>> 31)) >>> 32) * bound) >>> 32;
  }

  private static long pick(long event, int draw, long newest, long recent, int coldOneIn, int hotPlace) {
    if (random(event, draw, coldOneIn) > 0) {
      return FIRST_ID + newest / 100 * 100 + hotPlace;
    }
    long oldest = Math.max(newest + 1 - recent, 0);
    return FIRST_ID + oldest + random(event, draw + 1, newest + 11 - oldest);
  }
}
