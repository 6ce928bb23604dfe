package klamm.conformance.harness;

import static klamm.conformance.harness.Checks.assertError;
import static klamm.conformance.harness.Checks.eventually;
import static klamm.conformance.harness.Checks.map;
import static klamm.conformance.harness.Checks.only;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import org.apache.kafka.clients.admin.AlterConfigOp.OpType;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.message.DescribeConfigsRequestData;
import org.apache.kafka.common.message.DescribeConfigsRequestData.DescribeConfigsResource;
import org.apache.kafka.common.message.DescribeConfigsResponseData;
import org.apache.kafka.common.message.DescribeConfigsResponseData.DescribeConfigsResourceResult;
import org.apache.kafka.common.message.IncrementalAlterConfigsRequestData;
import org.apache.kafka.common.message.IncrementalAlterConfigsResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;

/** Raw requests about the settings of one topic or broker. */
public record Settings(Connection wire, ConfigResource.Type type, String name) {
    /** Values of a setting's source, as the wire has them. */
    public static final byte TOPIC = 1;
    public static final byte BROKER = 2;
    public static final byte CLUSTER = 3;
    public static final byte STATIC = 4;
    public static final byte DEFAULT = 5;

    /** Asks for these keys, or for all if none is given, with their synonyms. */
    public DescribeConfigsRequestData describeRequest(String... keys) {
        return new DescribeConfigsRequestData().setIncludeSynonyms(true).setResources(List.of(
            new DescribeConfigsResource().setResourceType(type.id()).setResourceName(name)
                .setConfigurationKeys(keys.length == 0 ? null : List.of(keys))));
    }

    public DescribeConfigsResponseData.DescribeConfigsResult describe(String... keys) {
        DescribeConfigsResponseData reply = wire.call(describeRequest(keys));
        return only(reply.results());
    }

    public DescribeConfigsResourceResult get(String key) {
        return only(describe(key).configs());
    }

    /** Waits for a change to show, since brokers learn of it after the controller has replied. */
    public void await(String key, String value, byte source) {
        eventually(() -> {
            DescribeConfigsResourceResult entry = get(key);
            assertEquals(value, entry.value());
            assertEquals(source, entry.configSource());
        });
    }

    public IncrementalAlterConfigsRequestData alterRequest(OpType operation, String key, String value) {
        var resource = new IncrementalAlterConfigsRequestData.AlterConfigsResource().setResourceType(type.id())
            .setResourceName(name);
        resource.configs().add(new IncrementalAlterConfigsRequestData.AlterableConfig().setName(key).setValue(value)
            .setConfigOperation(operation.id()));
        IncrementalAlterConfigsRequestData request = new IncrementalAlterConfigsRequestData();
        request.resources().add(resource);
        return request;
    }

    /** Returns the error code. */
    public short alter(IncrementalAlterConfigsRequestData request, int version) {
        IncrementalAlterConfigsResponseData reply = wire.call(request, version);
        assertEquals(name, only(reply.responses()).resourceName());
        assertEquals(type.id(), only(reply.responses()).resourceType());
        return only(reply.responses()).errorCode();
    }

    public short alter(OpType operation, String key, String value) {
        return alter(alterRequest(operation, key, value), Connection.latest(ApiKeys.INCREMENTAL_ALTER_CONFIGS));
    }

    public void set(String key, String value) {
        assertError(Errors.NONE, alter(OpType.SET, key, value));
        eventually(() -> assertEquals(List.of(value), map(describe(key).configs(), entry -> entry.value())));
    }
}
