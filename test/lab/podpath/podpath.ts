import type { Grace } from '@podpath/engine';
import { type Service, startService } from '../../support/service.ts';
import { INTERNET_NAME } from '../cluster/addons.ts';
import type { AnyCluster } from '../cluster/any-cluster.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { INTERNET_ADDRESS } from '../network/topology.ts';
import { PodpathClient } from './client.ts';
import { type ReporterOptions, reporterWorkloads } from './reporters.ts';

const PORT = 8787;

/** The service's address, as the nodes reach it. */
export const PODPATH_URL = `http://${INTERNET_NAME}:${PORT}`;

export interface PodpathOptions extends ReporterOptions {
  /** By default, the service's own. */
  grace?: Partial<Grace>;
}

/** podpath watching a lab cluster. Its API and worker, Postgres and Redis run in the internet namespace. */
export class Podpath<On extends AnyCluster = Cluster> extends PodpathClient<On> {
  readonly service: Service;

  private constructor(cluster: On, service: Service, localPort: number) {
    super(cluster, localPort);
    this.service = service;
  }

  /** Only the service. The cluster is not registered, and has no reporters. */
  static async serve<On extends AnyCluster>(cluster: On): Promise<Podpath<On>> {
    const { lab, internet } = cluster.network;
    const env = { HOST: INTERNET_ADDRESS, PORT: `${PORT}`, PODPATH_PUBLIC_URL: PODPATH_URL };
    const service = await startService('postgres', { prefix: internet.prefix, env });
    lab.onClose(() => service.close());
    return new Podpath(cluster, service, await lab.doorway(internet).forward(INTERNET_ADDRESS, PORT));
  }

  /** The service, and the reporters from `dist/` in a cluster without kubelets. */
  static async start(cluster: Cluster, options: PodpathOptions = {}): Promise<Podpath> {
    const podpath = await Podpath.serve(cluster);
    const { token } = await podpath.register(options.grace);
    for (const workload of reporterWorkloads(cluster, { PODPATH_URL, PODPATH_TOKEN: token }, options)) {
      await cluster.workloads.deploy(workload);
    }
    return podpath;
  }
}
