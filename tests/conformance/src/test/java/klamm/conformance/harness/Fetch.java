package klamm.conformance.harness;

import java.util.List;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchRequestData.FetchPartition;
import org.apache.kafka.common.message.FetchRequestData.FetchTopic;
import org.apache.kafka.common.message.FetchRequestData.ForgottenTopic;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.protocol.ApiKeys;

/** Builds a consumer's Fetch. Unless told otherwise it opens no session, does not wait and has roomy limits. */
public final class Fetch {
    /** Longer than any test's patience: a reply that comes at all did not wait for it. */
    public static final int FOREVER_MS = 600_000;

    private static final int ROOMY_BYTES = 8 << 20;

    private final FetchRequestData request = new FetchRequestData().setMaxBytes(ROOMY_BYTES);
    private FetchPartition last;
    private int version = Connection.latest(ApiKeys.FETCH);

    public Fetch from(Partition partition, long offset) {
        last = new FetchPartition().setPartition(partition.index()).setFetchOffset(offset)
            .setPartitionMaxBytes(ROOMY_BYTES);
        request.topics().add(new FetchTopic().setTopic(partition.topic().name()).setTopicId(partition.topic().id())
            .setPartitions(List.of(last)));
        return this;
    }

    /** Applies to the partition named last. */
    public Fetch partitionMaxBytes(int bytes) {
        last.setPartitionMaxBytes(bytes);
        return this;
    }

    /** Applies to the partition named last. */
    public Fetch epochs(int currentLeaderEpoch, int lastFetchedEpoch) {
        last.setCurrentLeaderEpoch(currentLeaderEpoch).setLastFetchedEpoch(lastFetchedEpoch);
        return this;
    }

    public Fetch maxBytes(int bytes) {
        request.setMaxBytes(bytes);
        return this;
    }

    public Fetch waitFor(int minBytes, int maxWaitMs) {
        request.setMinBytes(minBytes).setMaxWaitMs(maxWaitMs);
        return this;
    }

    public Fetch readCommitted() {
        request.setIsolationLevel(IsolationLevel.READ_COMMITTED.id());
        return this;
    }

    public Fetch session(int id, int epoch) {
        request.setSessionId(id).setSessionEpoch(epoch);
        return this;
    }

    public Fetch forget(Partition partition) {
        request.forgottenTopicsData().add(new ForgottenTopic().setTopic(partition.topic().name())
            .setTopicId(partition.topic().id()).setPartitions(List.of(partition.index())));
        return this;
    }

    public Fetch version(int value) {
        version = value;
        return this;
    }

    public void send(Connection wire) {
        wire.send(request, version);
    }

    public FetchResponseData reply(Connection wire) {
        return wire.call(request, version);
    }

    public List<Fetched> call(Connection wire) {
        return Fetched.in(reply(wire));
    }
}
