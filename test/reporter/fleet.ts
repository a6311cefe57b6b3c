// Real reporters in a lab cluster, with the engine's real plans, and a service that remembers every change.
import { createServer } from 'node:http';
import { join } from 'node:path';
import { evaluate, planFor, type Roster } from '@podpath/engine';
import { AS_CAPTURED, chunkFacts, type ProbeResult } from '@podpath/snapshot/wire';
import { CLUSTER, StandInService } from '../../services/reporter/src/testing/stand-in-service.ts';
import { Cluster, type ClusterSpec, INTERNET_ADDRESS, type Lab, type Workload, waitFor } from '../lab/index.ts';

export const ROOT = join(import.meta.dirname, '../..');
export const REPORTER = [process.execPath, join(ROOT, 'dist/reporter.js')];
export const TOKEN = 'a-token-of-this-test-as-long-as-a-real-one-0123456';
export const SERVICE = { PODPATH_URL: `http://${INTERNET_ADDRESS}:8787`, PODPATH_TOKEN: TOKEN };

export const PROBE_SERVICE = {
  name: 'podpath-probe',
  offset: 200,
  ports: [{ name: 'probe', protocol: 'TCP' as const, port: 9788, nodePort: 30788 }],
};

export function workload(name: string, start: Workload['start'], more: Partial<Workload> = {}): Workload {
  const container = { name, image: 'example.test/podpath-reporter:test' };
  return { name, namespace: 'podpath', labels: { 'app.kubernetes.io/name': name }, container, start, ...more };
}

export class Fleet {
  readonly service = new StandInService();
  readonly cluster: Cluster;
  private roster: { changes: number; value: Roster } | undefined;

  private constructor(cluster: Cluster) {
    this.cluster = cluster;
    this.service.nextReportSeconds = 2;
    this.service.plan = (node) => ({ ...planFor(this.currentRoster(), node, 0), key: 'cHJvYmUta2V5' });
  }

  /** A cluster and a service, with no reporters yet. */
  static async prepare(lab: Lab, spec: ClusterSpec): Promise<Fleet> {
    const fleet = new Fleet(await Cluster.start(lab, spec));
    await lab
      .doorway(fleet.cluster.network.internet)
      .listen(createServer(fleet.service.listener), INTERNET_ADDRESS, 8787);
    return fleet;
  }

  /** Node reporters and probes, for a cluster with no control plane and so no DNS. */
  async deploy(settings: Record<string, string> = {}): Promise<void> {
    const { workloads } = this.cluster;
    const env = { ...SERVICE, PODPATH_SKIP_PROBES: 'dns', ...settings };
    await workloads.deploy(
      workload('podpath-probe', (pod) => pod.exec([...REPORTER, 'probe']), { service: PROBE_SERVICE }),
    );
    await workloads.deploy(
      workload(
        'podpath-node',
        (pod) => pod.exec([...REPORTER, 'node'], { env: { ...env, NODE_NAME: pod.node.name } }),
        {
          hostNetwork: true,
        },
      ),
    );
  }

  /** A node's latest results that match. */
  probes(node: string, match: Partial<ProbeResult> = {}): ProbeResult[] {
    const matches = (probe: ProbeResult) => Object.entries(match).every(([key, value]) => probe[key] === value);
    return this.service.entries(node, 'probes').filter(matches);
  }

  /** Waits until every node's pod reaches every node, and nothing else fails or is heard. */
  async settle(): Promise<void> {
    const names = this.cluster.nodes.map(({ name }) => name);
    await waitFor('all probes to pass', () => {
      for (const node of names) {
        const unreached = names.filter((to) => this.probes(node, { kind: 'pod', to, result: 'ok' }).length === 0);
        const news = [...unreached, ...this.probes(node, { result: 'fail' }), ...this.service.entries(node, 'heard')];
        if (news.length > 0)
          throw new Error(`${node}: ${JSON.stringify(news)}\n${this.cluster.lab.logs(/podpath/, 5)}`);
      }
      return true;
    });
  }

  private currentRoster(): Roster {
    const { service } = this;
    const names = [...service.manifests.keys()];
    const changes = names.reduce((sum, name) => sum + service.history(name).length, 0);
    if (this.roster?.changes !== changes) {
      const sourceOf = (name: string) => ({ facts: chunkFacts(service.facts(name)), lastSeenAt: 0 });
      const nodes = new Map(names.filter((name) => name !== CLUSTER).map((name) => [name, sourceOf(name)]));
      const state = { at: 0, ...AS_CAPTURED, cluster: sourceOf(CLUSTER), nodes };
      this.roster = { changes, value: evaluate({ state, open: [] }).roster };
    }
    return this.roster.value;
  }
}
