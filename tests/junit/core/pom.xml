<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>klamm</groupId>
    <artifactId>klamm-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>klamm-junit</artifactId>
  <description>The klamm binary, and a JUnit extension that runs it.</description>

  <properties>
    <junit.version>5.14.5</junit.version>
    <!-- Holds PLATFORM/klamm for each platform that the jar is to serve. -->
    <klamm.binaries>${project.basedir}/../../../target/dist/binaries</klamm.binaries>
  </properties>

  <dependencies>
    <!-- One small jar, which leaves the application's own Jackson or Gson alone. -->
    <dependency>
      <groupId>com.grack</groupId>
      <artifactId>nanojson</artifactId>
      <version>1.10</version>
    </dependency>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter-api</artifactId>
      <version>${junit.version}</version>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter</artifactId>
      <version>${junit.version}</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.junit.platform</groupId>
      <artifactId>junit-platform-launcher</artifactId>
      <version>1.14.5</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka-clients</artifactId>
      <version>${kafka.version}</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.awaitility</groupId>
      <artifactId>awaitility</artifactId>
      <version>4.3.0</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <resources>
      <resource>
        <directory>${klamm.binaries}</directory>
        <targetPath>klamm/bin</targetPath>
      </resource>
      <resource>
        <directory>../../..</directory>
        <includes>
          <include>LICENSE</include>
        </includes>
        <targetPath>META-INF</targetPath>
      </resource>
    </resources>
    <plugins>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <configuration>
          <argLine>-XX:TieredStopAtLevel=1 -XX:+UseSerialGC</argLine>
          <environmentVariables>
            <!-- As an application might have them. Either would keep a broker from starting. -->
            <KAFKA_NUM_PARTITIONS>many</KAFKA_NUM_PARTITIONS>
            <KAFKA_ZOOKEEPER_CONNECT>localhost</KAFKA_ZOOKEEPER_CONNECT>
          </environmentVariables>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
