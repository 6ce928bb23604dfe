package klamm.spring;

import java.io.IOException;
import java.io.StringReader;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Properties;
import java.util.function.UnaryOperator;
import org.springframework.core.io.DefaultResourceLoader;
import org.springframework.util.StringUtils;

/** Turns the attributes of {@link EmbeddedKlamm} into a running broker. */
final class Attributes {
    private Attributes() {
    }

    static EmbeddedKlammBroker start(EmbeddedKlamm klamm, UnaryOperator<String> placeholders) {
        String[] topics = Arrays.stream(klamm.topics()).map(placeholders).toArray(String[]::new);
        EmbeddedKlammBroker broker = new EmbeddedKlammBroker(klamm.count(), klamm.partitions(), topics)
            .kafkaPorts(klamm.ports())
            .adminTimeout(klamm.adminTimeout());
        try {
            if (StringUtils.hasText(klamm.brokerPropertiesLocation())) {
                parse(read(placeholders.apply(klamm.brokerPropertiesLocation())))
                    .forEach((name, value) -> broker.brokerProperty((String) name, placeholders.apply((String) value)));
            }
            for (String line : klamm.brokerProperties()) {
                parse(placeholders.apply(line)).forEach((name, value) -> broker.brokerProperty((String) name, value));
            }
        } catch (IOException e) {
            throw new IllegalStateException("cannot read the broker's properties: " + e.getMessage(), e);
        }
        if (StringUtils.hasText(klamm.bootstrapServersProperty())) {
            broker.brokerListProperty(klamm.bootstrapServersProperty());
        }
        broker.afterPropertiesSet();
        return broker;
    }

    /** A byte order mark would become part of the first name. */
    private static String read(String location) throws IOException {
        String text = new DefaultResourceLoader().getResource(location).getContentAsString(StandardCharsets.UTF_8);
        return StringUtils.trimLeadingCharacter(text, '\uFEFF');
    }

    private static Properties parse(String text) throws IOException {
        Properties properties = new Properties();
        properties.load(new StringReader(text));
        return properties;
    }
}
