package klamm.conformance.quotas;

import static klamm.conformance.harness.Checks.only;

import java.util.ArrayList;
import java.util.List;
import klamm.conformance.harness.Connection;
import org.apache.kafka.common.message.AlterClientQuotasRequestData;
import org.apache.kafka.common.message.AlterClientQuotasRequestData.EntityData;
import org.apache.kafka.common.message.AlterClientQuotasRequestData.EntryData;
import org.apache.kafka.common.message.AlterClientQuotasRequestData.OpData;
import org.apache.kafka.common.message.AlterClientQuotasResponseData;

/** Builds changes of quotas. An entity reads as {@code user=ann,client-id}, where a type alone is its default. */
final class Quotas {
    static final String PRODUCE = "producer_byte_rate";
    static final String FETCH = "consumer_byte_rate";

    private Quotas() {
    }

    static OpData set(String key, double value) {
        return new OpData().setKey(key).setValue(value);
    }

    static OpData remove(String key) {
        return new OpData().setKey(key).setRemove(true);
    }

    static EntryData entry(String entity, OpData... ops) {
        List<EntityData> parts = new ArrayList<>();
        for (String part : entity.isEmpty() ? new String[0] : entity.split(",")) {
            String[] words = part.split("=", 2);
            parts.add(new EntityData().setEntityType(words[0]).setEntityName(words.length == 1 ? null : words[1]));
        }
        return new EntryData().setEntity(parts).setOps(List.of(ops));
    }

    static AlterClientQuotasRequestData request(EntryData... entries) {
        return new AlterClientQuotasRequestData().setEntries(List.of(entries));
    }

    /** Gives the error code. */
    static short alter(Connection wire, String entity, OpData... ops) {
        AlterClientQuotasResponseData reply = wire.call(request(entry(entity, ops)));
        return only(reply.entries()).errorCode();
    }
}
