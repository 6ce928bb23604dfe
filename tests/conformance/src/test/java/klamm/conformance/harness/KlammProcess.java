package klamm.conformance.harness;

import java.io.IOException;
import java.util.List;
import klamm.junit.KlammCluster;

/** The klamm binary, on ports that it picks at its first start. */
final class KlammProcess extends BrokerProcess {
    private final KlammCluster.Builder builder;
    private Address address;

    KlammProcess(String name, List<String> flags, List<String> settings) throws IOException {
        super(name);
        builder = KlammCluster.builder().dataDir(dataDir()).logFile(log())
            .arguments(flags.toArray(String[]::new)).settings(settings.toArray(String[]::new));
    }

    @Override
    public Address address() {
        return address;
    }

    @Override
    public void start() {
        KlammCluster cluster = builder.start();
        adopt(cluster.process());
        if (address == null) {
            address = Address.parse(cluster.bootstrapServers());
            builder.arguments("--port=" + address.port(), "--http-port=" + cluster.http().getPort());
        }
    }

    @Override
    int cleanExitStatus() {
        return 0;
    }
}
