// The receiving half of the wire protocol, for tests that look at each change or that make the service misbehave.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import { parseChunk, reportSchema } from '@podpath/snapshot/schema';
import {
  type Chunk,
  type ClusterEntries,
  type ClusterReport,
  type Collected,
  chunkHash,
  type Manifest,
  manifestDigest,
  type NodeEntries,
  type NodeReport,
  type ProbePlan,
  type Report,
} from '@podpath/snapshot/wire';
import type { Answer } from '../uplink/client.ts';

export const CLUSTER = '(cluster)';

type Snapshot = Collected<NodeEntries & ClusterEntries>;
type Entries = NodeEntries & ClusterEntries;

export interface Received {
  source: string;
  report: Report;
  /** Headers and compressed body. */
  bytes: number;
  authorization?: string;
}

export class StandInService {
  readonly received: Received[] = [];
  readonly chunks = new Map<string, Chunk<unknown>>();
  readonly manifests = new Map<string, Manifest>();
  nextReportSeconds = 25;
  plan: (node: string) => ProbePlan | undefined = () => undefined;
  /** While it returns an answer, that is sent and the report is dropped. */
  interfere: (report: Report) => Answer | undefined = () => undefined;
  private readonly changes = new Map<string, { changed: string[]; facts: Snapshot }[]>();
  private readonly applied = new Map<string, number>();

  /** The whole state of a source after each of its changes. */
  history(source: string) {
    return this.changes.get(source) ?? [];
  }

  facts(source: string): Snapshot {
    return this.history(source).at(-1)?.facts ?? {};
  }

  entries<Name extends keyof Entries>(source: string, fact: Name, facts = this.facts(source)): Entries[Name][] {
    const value = facts[fact];
    return Array.isArray(value) ? value : [];
  }

  readonly listener = async (request: IncomingMessage, response: ServerResponse): Promise<void> => {
    const body = await buffer(request).catch(() => undefined);
    if (!body) return;
    const report = JSON.parse(gunzipSync(body).toString());
    const bytes = `POST ${request.url} HTTP/1.1\r\n${request.rawHeaders.join(': ')}\r\n\r\n`.length + body.length;
    const answer = this.receive(report, bytes, request.headers.authorization);
    if (answer.retryAfterMs) response.setHeader('retry-after', answer.retryAfterMs / 1000);
    response.writeHead(answer.status).end(JSON.stringify(answer.body));
  };

  receive(report: Report, bytes = 0, authorization?: string): Answer {
    reportSchema.parse(report);
    const source = report.kind === 'node' ? report.node : CLUSTER;
    this.received.push({ source, report, bytes, authorization });
    const interference = this.interfere(report);
    if (interference) return interference;
    for (const chunk of report.chunks ?? []) {
      this.chunks.set(chunkHash(chunk), { hash: chunkHash(chunk), entries: parseChunk(chunk) });
    }
    const conflict = report.kind === 'node' || report.kind === 'cluster' ? this.apply(source, report) : undefined;
    if (conflict) return { status: 409, body: conflict };
    const plan = report.kind === 'node' ? this.plan(report.node) : undefined;
    const isNew = report.kind === 'node' && plan?.id !== report.planId;
    return { status: 200, body: { nextReportSeconds: this.nextReportSeconds, plan: isNew ? plan : undefined } };
  }

  private apply(source: string, report: NodeReport | ClusterReport) {
    const changes = (report.changes ?? []).filter(
      ({ sequence }) => sequence > (this.applied.get(source + report.processId) ?? 0),
    );
    const named = changes.flatMap((change) => Object.values(change.facts).filter(Array.isArray).flat());
    const missing = named.filter((hash) => !this.chunks.has(hash));
    if (missing.length > 0) return { code: 'chunks-missing', missing };

    let manifest = this.manifests.get(source) ?? {};
    const steps = changes.map((change) => {
      manifest = { ...(change.full ? {} : manifest), ...change.facts };
      return { changed: Object.keys(change.facts), facts: this.open(manifest) };
    });
    if (manifestDigest(manifest) !== report.digest) return { code: 'state-unknown' };
    this.manifests.set(source, manifest);
    this.changes.set(source, [...this.history(source), ...steps]);
    for (const { sequence } of changes) this.applied.set(source + report.processId, sequence);
    return undefined;
  }

  private open(manifest: Manifest): Snapshot {
    const facts = Object.entries(manifest).map(([name, ref]) => [
      name,
      Array.isArray(ref) ? ref.flatMap((hash) => this.chunks.get(hash)?.entries) : ref,
    ]);
    return Object.fromEntries(facts);
  }
}
