package klamm.junit;

import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;

/**
 * Which requests to meddle with, and how. It starts from its action, and each further call gives a narrower rule:
 * {@code Rule.error("NOT_LEADER_OR_FOLLOWER").api("Produce").topic("orders").count(3)}.
 */
public final class Rule {
    private final Map<String, Object> fields;

    private Rule(Map<String, Object> fields) {
        this.fields = fields;
    }

    /** Answers with the error of this name, and does not do the work. */
    public static Rule error(String name) {
        return of("error").with("error", name);
    }

    /** Puts this time in the reply, and takes no request from the connection until it has passed. */
    public static Rule throttle(Duration time) {
        return of("throttle").with("ms", time.toMillis());
    }

    /** Does the work, and replies this much later. */
    public static Rule delay(Duration time) {
        return of("delay").with("ms", time.toMillis());
    }

    /** Closes the connection, and does not do the work. */
    public static Rule dropConnection() {
        return of("drop");
    }

    /** Does the work, and closes the connection in place of the reply. */
    public static Rule loseReply() {
        return of("lose-reply");
    }

    /** Only the API of this name, such as {@code Produce}. */
    public Rule api(String name) {
        return with("api", name);
    }

    public Rule topic(String name) {
        return with("topic", name);
    }

    public Rule partition(int index) {
        return with("partition", index);
    }

    public Rule group(String id) {
        return with("group", id);
    }

    public Rule clientId(String id) {
        return with("client_id", id);
    }

    /** Only the requests that this node gets. */
    public Rule node(int id) {
        return with("node", id);
    }

    /** Stops after so many hits. */
    public Rule count(long requests) {
        return with("count", requests);
    }

    /** Hits only this share of the requests that match. The seed decides which. */
    public Rule probability(double share, long seed) {
        return with("probability", share).with("seed", seed);
    }

    @Override
    public String toString() {
        return "Rule" + fields;
    }

    Map<String, Object> fields() {
        return fields;
    }

    private static Rule of(String action) {
        return new Rule(Map.of("action", action));
    }

    private Rule with(String field, Object value) {
        Map<String, Object> more = new TreeMap<>(fields);
        more.put(field, Objects.requireNonNull(value, field));
        return new Rule(more);
    }
}
