package klamm.conformance.clients;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.kafka.common.utils.internals.Exit;
import org.apache.kafka.tools.AclCommand;
import org.apache.kafka.tools.ConfigCommand;
import org.apache.kafka.tools.ClientMetricsCommand;
import org.apache.kafka.tools.ConsoleProducer;
import org.apache.kafka.tools.DeleteRecordsCommand;
import org.apache.kafka.tools.DumpLogSegments;
import org.apache.kafka.tools.FeatureCommand;
import org.apache.kafka.tools.GetOffsetShell;
import org.apache.kafka.tools.LeaderElectionCommand;
import org.apache.kafka.tools.LogDirsCommand;
import org.apache.kafka.tools.MetadataQuorumCommand;
import org.apache.kafka.tools.TopicCommand;
import org.apache.kafka.tools.TransactionsCommand;
import org.apache.kafka.tools.consumer.ConsoleConsumer;
import org.apache.kafka.tools.consumer.group.ConsumerGroupCommand;
import org.apache.kafka.tools.reassign.ReassignPartitionsCommand;

/** Kafka's command-line tools, run in this JVM. They use the standard streams, so they run one at a time. */
public enum Tool {
    ACLS(AclCommand::main),
    CLIENT_METRICS(ClientMetricsCommand::main),
    CONFIGS(ConfigCommand::main),
    CONSOLE_CONSUMER(Tool::consume),
    CONSOLE_PRODUCER(ConsoleProducer::main),
    CONSUMER_GROUPS(ConsumerGroupCommand::main),
    DELETE_RECORDS(DeleteRecordsCommand::main),
    DUMP_LOG(DumpLogSegments::main),
    FEATURES(FeatureCommand::main),
    GET_OFFSETS(GetOffsetShell::main),
    LEADER_ELECTION(LeaderElectionCommand::main),
    LOG_DIRS(LogDirsCommand::main),
    METADATA_QUORUM(MetadataQuorumCommand::main),
    REASSIGN_PARTITIONS(ReassignPartitionsCommand::main),
    TOPICS(TopicCommand::main),
    TRANSACTIONS(TransactionsCommand::main);

    private interface Main {
        void run(String[] arguments) throws Exception;
    }

    private final Main main;

    Tool(Main main) {
        this.main = main;
    }

    /** Runs the tool as a process would, and returns its standard output with runs of blanks made one space. */
    public String run(String input, List<String> arguments) throws Exception {
        synchronized (Tool.class) {
            return runAlone(input, arguments);
        }
    }

    private String runAlone(String input, List<String> arguments) throws Exception {
        InputStream realIn = System.in;
        PrintStream realOut = System.out;
        ByteArrayOutputStream output = new ByteArrayOutputStream();
        List<Integer> statuses = new CopyOnWriteArrayList<>();
        List<Runnable> shutdownHooks = new ArrayList<>();
        Exit.setExitProcedure((status, message) -> statuses.add(status));
        Exit.setShutdownHookAdder((name, hook) -> shutdownHooks.add(hook));
        System.setIn(new ByteArrayInputStream(input.getBytes(UTF_8)));
        System.setOut(new PrintStream(output, true, UTF_8));
        try {
            main.run(arguments.toArray(String[]::new));
            shutdownHooks.forEach(Runnable::run);
        } finally {
            System.setIn(realIn);
            System.setOut(realOut);
            Exit.resetExitProcedure();
            Exit.resetShutdownHookAdder();
        }
        String text = output.toString(UTF_8).replaceAll("[ \t]+", " ");
        assertTrue(statuses.stream().allMatch(status -> status == 0), this + " failed: " + text);
        return text;
    }

    /** The console consumer counts towards --max-messages in a static field, which a new process would reset. */
    private static void consume(String[] arguments) throws Exception {
        var count = ConsoleConsumer.class.getDeclaredField("messageCount");
        count.setAccessible(true);
        count.setInt(null, 0);
        ConsoleConsumer.main(arguments);
    }
}
