import type { Diagnosis, Finding, Grace, Matrix, NodeSummary } from '@podpath/engine';
import { createReceiver } from '../../support/receiver.ts';
import { ADMIN_KEY, clientOf } from '../../support/service.ts';
import type { AnyCluster } from '../cluster/any-cluster.ts';
import { INTERNET_ADDRESS } from '../network/topology.ts';
import { waitFor } from '../sandbox/wait.ts';
import { PROBE } from './reporters.ts';

export const CLUSTER_NAME = 'lab';

const CLUSTER = `/v1/clusters/${CLUSTER_NAME}`;
const RECEIVER_PORT = 9000;

/** These also try addresses that a healthy cluster need not reach, such as private ones at another site. */
const MAY_FAIL = ['host', 'tunnel', 'nodeport'];

export interface Incident {
  id: string;
  finding: Finding;
  resolvedAt: string | null;
}

export interface Registration {
  token: string;
  install: { command: string };
}

export function verdictOf({ rule, nodes }: Pick<Finding, 'rule' | 'nodes'>): string {
  return `${rule}: ${nodes.join(', ')}`;
}

/** What a podpath service, wherever it runs, says about a lab cluster, and the alerts that it sends. */
export class PodpathClient<On extends AnyCluster = AnyCluster> {
  readonly cluster: On;
  /** The service's address, as the test reaches it. */
  readonly localUrl: string;
  /** A webhook channel posts to `/webhook`, and a Slack channel to `/slack`. It listens in the internet namespace. */
  readonly receiver = createReceiver();
  webhookSecret = '';

  constructor(cluster: On, localPort: number) {
    this.cluster = cluster;
    this.localUrl = `http://127.0.0.1:${localPort}`;
  }

  /** Adds the channels and the cluster. Without `grace`, the service's own periods hold. */
  async register(grace?: Partial<Grace>): Promise<Registration> {
    const { lab, internet } = this.cluster.network;
    await lab.doorway(internet).listen(this.receiver.server, INTERNET_ADDRESS, RECEIVER_PORT);
    const addChannel = (type: string): Promise<{ secret: string }> =>
      this.request('POST', '/v1/channels', { type, url: `http://${INTERNET_ADDRESS}:${RECEIVER_PORT}/${type}` });
    this.webhookSecret = (await addChannel('webhook')).secret;
    await addChannel('slack');
    const registration = await this.request<Registration>('POST', '/v1/clusters', { name: CLUSTER_NAME });
    if (grace) await this.setGrace(grace);
    return registration;
  }

  /** With the admin key. Throws unless it succeeds. */
  async request<Reply>(method: string, path: string, body?: object): Promise<Reply> {
    const reply = await clientOf(this.localUrl, ADMIN_KEY)(method, path, body);
    if (reply.status >= 300) throw new Error(`${method} ${path} answered ${JSON.stringify(reply.body)}`);
    return reply.body;
  }

  async setGrace(grace: Partial<Grace>): Promise<void> {
    await this.request('PATCH', CLUSTER, { grace });
  }

  health(): Promise<Diagnosis> {
    return this.request('GET', `${CLUSTER}/health`);
  }

  matrix(): Promise<Matrix> {
    return this.request('GET', `${CLUSTER}/matrix`);
  }

  /** Open and resolved, oldest first. */
  async incidents(): Promise<Incident[]> {
    const { data } = await this.request<{ data: Incident[] }>('GET', '/v1/incidents?limit=100');
    return data.reverse();
  }

  /** Waits for an open incident with this rule and exactly these nodes. */
  waitForIncident(expected: Pick<Finding, 'rule' | 'nodes'>): Promise<Incident> {
    return this.waitFor(verdictOf(expected), async () => {
      const open = (await this.incidents()).filter((incident) => !incident.resolvedAt);
      const match = open.find(({ finding }) => verdictOf(finding) === verdictOf(expected));
      if (!match) throw new Error(await this.describe());
      return match;
    });
  }

  /** Waits until podpath has seen every pair of probe pods reach each other, and nothing fails or is open. */
  async waitUntilHealthy(): Promise<void> {
    await this.waitFor('podpath to see a healthy cluster', async () => {
      const [{ status }, { cells }, incidents] = await Promise.all([this.health(), this.matrix(), this.incidents()]);
      const nodes = this.cluster.nodesRunning(PROBE);
      const reaches = (from: string, to: string): boolean =>
        cells.some((cell) => cell.kind === 'pod' && cell.from === from && cell.to === to);
      const isMeshed = nodes.every((from) => nodes.every((to) => from === to || reaches(from, to)));
      const nothingFails = cells.every((cell) => cell.result === 'ok' || MAY_FAIL.includes(cell.kind));
      if (status === 'healthy' && isMeshed && nothingFails && incidents.every((one) => one.resolvedAt)) return true;
      throw new Error(await this.describe());
    });
  }

  /** Waits until every node has reported again, and no finding or failure is waiting out a grace period. */
  async waitUntilAllIsJudged(): Promise<void> {
    const since = Date.now();
    await this.waitFor('a report from every node', async () => {
      const { data } = await this.request<{ data: NodeSummary[] }>('GET', `${CLUSTER}/nodes`);
      const heard = data.filter(({ lastSeenAt }) => Date.parse(lastSeenAt ?? '') > since);
      return heard.length === this.cluster.nodes.length;
    });
    await this.waitFor('every grace period to end', async () => {
      const waiting = (await this.health()).notChecked.filter(({ what }) => what === 'grace period');
      if (waiting.length > 0) throw new Error(JSON.stringify(waiting));
      return true;
    });
  }

  webhooksSince(since: number): { at: number; type: string; incident: Incident }[] {
    return this.receiver.requests
      .filter(({ path, at }) => path === '/webhook' && at >= since)
      .map(({ at, body }) => {
        const { type, data } = JSON.parse(body);
        return { at, type, incident: data.incident };
      });
  }

  /** The webhooks since then, a line each. */
  alertsSince(since: number): string[] {
    return this.webhooksSince(since).map(
      ({ at, type, incident: { finding } }) =>
        `after ${at - since} ms, ${type} ${verdictOf(finding)} (${finding.confidence})`,
    );
  }

  /** What podpath makes of the cluster now, for the message of a failed test. */
  async describe(): Promise<string> {
    const [health, { cells }, incidents] = await Promise.all([this.health(), this.matrix(), this.incidents()]);
    const failing = cells.filter((cell) => cell.result === 'fail');
    return [
      `the cluster is ${health.status}`,
      ...health.findings.map((finding) => `finding (${finding.severity}) ${verdictOf(finding)}. ${finding.summary}`),
      ...incidents.filter((incident) => !incident.resolvedAt).map(({ finding }) => `open ${verdictOf(finding)}`),
      `failing: ${failing.map(({ kind, from, to, address }) => `${kind} ${from} > ${to ?? address}`).join(', ')}`,
    ].join('\n');
  }

  private waitFor<Value>(what: string, check: () => Promise<Value>): ReturnType<typeof waitFor<Value>> {
    return waitFor(what, check, this.cluster.patienceMs);
  }
}
