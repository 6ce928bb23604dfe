package klamm.junit;

import com.grack.nanojson.JsonObject;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/**
 * What a test can do to a running cluster. Each call returns once it has taken effect. One that the broker refuses
 * changes nothing, and throws a {@link KlammException} with the reason.
 */
public final class Faults {
    private final Http http;

    Faults(Http http) {
        this.http = http;
    }

    /** Stops a node cleanly, after it has handed its partitions over. */
    public void stop(int node) {
        inject("stop", Map.of("node", node));
    }

    /** Ends a node as {@code kill -9} would. */
    public void crash(int node) {
        inject("crash", Map.of("node", node));
    }

    /** Ends a node as a power cut would: what it had not synced is lost. */
    public void crashDroppingUnsynced(int node) {
        inject("crash", Map.of("node", node, "drop_unsynced", true));
    }

    /** Starts nodes again, after a clean stop of those that run. Name together those that a quorum takes. */
    public void restart(int... nodes) {
        inject("restart", Map.of("nodes", listOf(nodes)));
    }

    /** Freezes a node as SIGSTOP would: its sockets stay open, and it does nothing. */
    public void pause(int node) {
        inject("pause", Map.of("node", node));
    }

    public void resume(int node) {
        inject("resume", Map.of("node", node));
    }

    /** Breaks the connections between two nodes, or all those of one, and fails new ones. */
    public void cut(int... between) {
        inject("cut", Map.of("between", listOf(between)));
    }

    /** Cuts only the connections that {@code from} opens. */
    public void cutOneWay(int from, int to) {
        inject("cut", Map.of("between", List.of(from, to), "one_way", true));
    }

    /** Lets no byte pass between two nodes, or between one and all others, and reports no error. */
    public void stall(int... between) {
        inject("stall", Map.of("between", listOf(between)));
    }

    /** Stalls only the bytes that {@code from} sends. */
    public void stallOneWay(int from, int to) {
        inject("stall", Map.of("between", List.of(from, to), "one_way", true));
    }

    /** Adds to each round trip between two nodes, between one and all others, or with none named, on every link. */
    public void delay(Duration time, int... between) {
        inject("delay", Map.of("ms", time.toMillis(), "between", listOf(between)));
    }

    /** Ends every cut, stall and delay. */
    public void heal() {
        inject("heal", Map.of());
    }

    /** Keeps a node from copying, so that it leaves the ISRs. */
    public void holdFollower(int node) {
        inject("hold-follower", Map.of("node", node));
    }

    public void releaseFollower(int node) {
        inject("release-follower", Map.of("node", node));
    }

    /** Has another replica in the ISR lead the partition, and returns it. */
    public int moveLeader(String topic, int partition) {
        return inject("move-leader", Map.of("topic", topic, "partition", partition)).getInt("leader");
    }

    public void moveLeader(String topic, int partition, int to) {
        inject("move-leader", Map.of("topic", topic, "partition", partition, "to", to));
    }

    /** Returns the new coordinator. */
    public int moveGroupCoordinator(String group) {
        return inject("move-coordinator", Map.of("group", group)).getInt("leader");
    }

    public void moveGroupCoordinator(String group, int to) {
        inject("move-coordinator", Map.of("group", group, "to", to));
    }

    /** Returns the new coordinator. */
    public int moveTransactionCoordinator(String transactionalId) {
        return inject("move-coordinator", Map.of("transactional_id", transactionalId)).getInt("leader");
    }

    public void moveTransactionCoordinator(String transactionalId, int to) {
        inject("move-coordinator", Map.of("transactional_id", transactionalId, "to", to));
    }

    public void rebalance(String group) {
        inject("rebalance", Map.of("group", group));
    }

    /** Makes a node's writes fail as on a full disk. */
    public void fillDisk(int node) {
        inject("fill-disk", Map.of("node", node));
    }

    public void freeDisk(int node) {
        inject("free-disk", Map.of("node", node));
    }

    /** Moves the brokers' wall clock forward, so that retention and expiry come due. */
    public void advanceClock(Duration time) {
        inject("advance-clock", Map.of("ms", time.toMillis()));
    }

    /** Ends all faults, and leaves nothing but the start-up topics, made anew. Live consumers need the other reset. */
    public void reset() {
        inject("reset", Map.of());
    }

    /** Ends all faults and empties the partitions. Topics and groups stay, so live consumers miss nothing new. */
    public void resetKeepingTopics() {
        inject("reset", Map.of("keep_topics", true));
    }

    /** What is in force, as {@code GET /faults} tells it. */
    public Map<String, Object> status() {
        return http.call("GET", "", null);
    }

    /** Puts a rule in force, until its count is spent or it is removed. */
    public AddedRule add(Rule rule) {
        return added(http.call("POST", "/rules", rule.fields()));
    }

    /** The oldest is first. Spent ones are included. */
    public List<AddedRule> rules() {
        return http.call("GET", "/rules", null).getArray("rules").stream().map(it -> added((JsonObject) it)).toList();
    }

    public void clearRules() {
        http.call("DELETE", "/rules", null);
    }

    private AddedRule added(JsonObject listed) {
        return new AddedRule(http, listed.getLong("id"));
    }

    private JsonObject inject(String verb, Map<String, Object> fields) {
        return http.call("POST", "/" + verb, fields);
    }

    private static List<Integer> listOf(int... nodes) {
        return Arrays.stream(nodes).boxed().toList();
    }
}
