// What the routes under /api answer.

export interface Routes {
  cluster: Cluster
  topics: Listing<Topic>
  partitions: { topic: Topic; partitions: Listing<Partition> }
  settings: { settings: Setting[] }
  heat: Heat
  records: RecordPage
  groups: Listing<ListedGroup>
  group: Group
  clients: { clients: Client[] }
  'clients/history': { seen: (Seen & Aged)[]; reported: (Reported & Aged)[] }
  advice: { advice: Advice[] }
}

export interface Listing<Row> {
  total: number
  skip: number
  limit: number
  rows: Row[]
}

export interface Cluster extends Health {
  id: string
  version: string
  topics: number
  partitions: number
  quorum: { leader: number; epoch: number; high_watermark: number } | null
  quorum_error: string | null
  nodes: ClusterNode[]
}

export interface ClusterNode {
  id: number
  local: boolean
  broker: { state: string; addresses: string[]; rack: string | null } | null
  quorum: { role: string; lag: number | null; heard_ago_ms: number | null } | null
  leads: number
  replicas: number
}

export interface Health {
  under_replicated: number
  offline: number
}

export interface Load {
  bytes: number
  rate: number
}

export interface Topic extends Health, Load {
  name: string
  internal: boolean
  partitions: number
  replicas: number
  offsets: number
  elsewhere: number
}

export interface Partition {
  topic: string
  partition: number
  leader: number | null
  replicas: number[]
  isr: number[]
  log: (Load & { start: number; end: number }) | null
}

export interface Setting {
  name: string
  value: string | null
  own: boolean
}

export interface Heat {
  total: number
  from: number
  until: number
  per_cell: number
  cells: Cell[]
  hottest: Partition[]
}

export type Place = [topic: string, partition: number]

export interface Cell extends Health {
  first: Place
  hottest: Place | null
  max: number
  sum: number
  elsewhere: number
}

export interface RecordPage {
  records: KafkaRecord[]
  before: string
  after: string
  has_older: boolean
  has_newer: boolean
}

export interface Pair {
  key?: string | null
  key_base64?: string
  value?: string | null
  value_base64?: string
}

export interface KafkaRecord extends Pair {
  partition: number
  offset: number
  timestamp: number
  headers: Pair[]
  key_bytes: number
  value_bytes: number
  cut: boolean
}

export interface ListedGroup {
  name: string
  protocol: string
  state: string
  members: number | null
  topics: string[]
  more_topics: number
  lag: number | null
  error: string | null
}

export interface Group {
  name: string
  protocol: string
  state: string
  assignor: string
  coordinator: number
  lag: number | null
  members: Listing<Member>
  partitions: Listing<Progress>
}

export interface Member {
  id: string
  instance_id: string | null
  client_id: string
  host: string
  partitions: number
  lag: number | null
}

export interface Progress {
  topic: string
  partition: number
  committed: number | null
  end: number | null
  lag: number | null
  member: string | null
}

export interface Client {
  client_id: string
  idle_ms: number
  seen: Seen | null
  reported: Reported
}

export interface Aged {
  ago_ms: number
}

export type Seen = Record<
  | 'request_rate'
  | 'record_rate'
  | 'byte_rate'
  | 'batch_size_avg'
  | 'records_per_batch_avg'
  | 'records_per_request_avg'
  | 'record_size_avg'
  | 'requests_in_flight'
  | 'request_latency_avg_ms'
  | 'compression_ratio'
  | 'compressed_share',
  number
>

export type Reported = Partial<
  Record<
    | 'batch-size-avg'
    | 'records-per-request-avg'
    | 'record-size-avg'
    | 'buffer-available-bytes'
    | 'record-queue-time-avg'
    | 'request-rate'
    | 'requests-in-flight'
    | 'request-latency-avg',
    number
  >
>

export interface Advice {
  rule: string
  about: string
  name: string
  finding: string
  evidence: string
  change: string
}
