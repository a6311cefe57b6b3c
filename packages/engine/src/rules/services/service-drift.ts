// Where a node's service rules differ from the cluster's Services. Whether a difference lasts is judged elsewhere.
// Rules that use only some of a Service's endpoints are right: topology hints and traffic policies ask for that.
import type { IpFamily } from '@podpath/snapshot/wire';
import {
  type ClusterView,
  compareText,
  distinct,
  groupBy,
  memoize,
  memoizeLocally,
  type NodeView,
  noted,
} from '../../view/index.ts';
import { partsNotIn, routesOf, routesOver, type ServiceRoutes, type Way, wayOf } from './service-routes.ts';
import { type ServiceTable, serviceTablesIn, type TablePart } from './service-tables.ts';
import { type Wanted, type WantedPort, wantedIn } from './wanted-ports.ts';

/**
 * Nodes are read at different moments, so a large, busy cluster has many different tables. Only this many are compared:
 * the stalest, and the freshest as witnesses.
 */
const MOST_COMPARED = 24;
/** Enough for both IP families, during a change of kube-proxy's mode. */
const MOST_BASES = 4;
/** The nodes' tables move away from a base as endpoints change, so it is made anew after this many changes. */
const OLDEST_BASE = 30;

export interface Drift {
  wanted: WantedPort;
  /** `gone`: the backend is no endpoint of the Service. `unready`: it is one, and takes no traffic. */
  kind: 'no rule' | 'no node port' | 'gone' | 'unready';
  backend?: string;
  /** No connection to that port reaches a ready endpoint. */
  isTotal: boolean;
  /** The same on every node that differs in this way. */
  key: string;
}

/** The nodes that hold the same rules for one IP family. */
export interface RuleSet {
  family: IpFamily;
  nodes: NodeView[];
  drifts: readonly Drift[];
}

function driftsOf(wanted: WantedPort, routes: ServiceRoutes, { backends }: Way): Drift[] {
  const drift = (kind: Drift['kind'], isTotal: boolean, backend?: string): Drift => ({
    wanted,
    kind,
    backend,
    isTotal,
    key: `${wanted.frontend} ${backend ?? kind}`,
  });
  if (!backends) return [];
  if (backends.length === 0) return [drift('no rule', true)];
  const isTotal = !backends.some((backend) => wanted.backends.get(backend));
  const dead = backends.flatMap((backend) => {
    const isReady = wanted.backends.get(backend);
    if (isReady === undefined) return [drift('gone', isTotal, backend)];
    // Under a Local policy, kube-proxy falls back to the node's terminating endpoints.
    return isReady || wanted.onlyOn ? [] : [drift('unready', isTotal, backend)];
  });
  // IPVS has no chains, and lists a node port under each of the node's addresses, which are not compared.
  const isIpvs = routes.chainOf(wanted.frontend) === wanted.frontend;
  const lacksNodePort = wanted.nodePort !== undefined && !isIpvs && !routes.chainOf(wanted.nodePort);
  return lacksNodePort ? [...dead, drift('no node port', true)] : dead;
}

/** A table that is compared in full. A table that shares most of its parts is compared only where it differs. */
class Base {
  readonly table: ServiceTable;
  readonly routes: ServiceRoutes;
  /** How many different states of the endpoints it has been compared with. */
  age = 0;

  /** The frontends whose way leads through each frontend and chain. */
  readonly #frontendsBy = new Map<string, string[]>();
  readonly #ways = new Map<string, Way>();
  readonly #driftsOf = memoizeLocally((port: WantedPort) => driftsOf(port, this.routes, this.#wayOf(port)));

  readonly driftsFrom = memoizeLocally((wanted: Wanted): Drift[] => {
    this.age++;
    return wanted.ports.flatMap(this.#driftsOf);
  });

  constructor(table: ServiceTable) {
    this.table = table;
    this.routes = routesOf(table);
  }

  /** Of the ports that it has been compared with. */
  frontendsThrough(keys: readonly string[]): Set<string> {
    return new Set(keys.flatMap((key) => this.#frontendsBy.get(key) ?? []));
  }

  #wayOf({ frontend, nodePort = '' }: WantedPort): Way {
    const known = this.#ways.get(frontend);
    if (known) return known;
    const way = wayOf(this.routes, frontend);
    this.#ways.set(frontend, way);
    for (const key of [frontend, nodePort, ...way.chains]) {
      if (!this.#frontendsBy.get(key)?.push(frontend)) this.#frontendsBy.set(key, [frontend]);
    }
    return way;
  }
}

const basesFor = memoize((_services: Wanted['services']) => new Set<Base>());

function baseFor(table: ServiceTable, wanted: Wanted): Base {
  const bases = basesFor(wanted.services);
  for (const base of bases) {
    if (base.age > OLDEST_BASE) bases.delete(base);
    else if (partsNotIn(base.table, table).length < table.parts.length / 2) return base;
  }
  const base = new Base(table);
  const [oldest] = bases.add(base);
  if (oldest && bases.size > MOST_BASES) bases.delete(oldest);
  return base;
}

/** A family is left out if the table has none of its Services: the table is then some other program's, or family's. */
function compare(table: ServiceTable, wanted: Wanted): Map<IpFamily, Drift[]> {
  const base = baseFor(table, wanted);
  const [ofBase, routes] = [base.driftsFrom(wanted), routesOver(base, table)];
  const touched = base.frontendsThrough(routes.changed);
  const ports = [...touched].flatMap((frontend) => workOn(wanted).portsAt.get(frontend) ?? []);
  const drifts = [
    ...ofBase.filter((drift) => !touched.has(drift.wanted.frontend)),
    ...ports.flatMap((port) => driftsOf(port, routes, wayOf(routes, port.frontend))),
  ].sort((a, b) => Number(b.isTotal) - Number(a.isTotal) || compareText(a.key, b.key));
  const served = wanted.families.filter(({ ports }) => ports.some(({ frontend }) => routes.chainOf(frontend)));
  return new Map(served.map(({ family }) => [family, drifts.filter((drift) => drift.wanted.family === family)]));
}

/** Work that holds until a Service or an EndpointSlice changes. */
const workOn = memoize((wanted: Wanted) => ({
  portsAt: groupBy(wanted.ports, ({ frontend }) => frontend),
  comparisons: new Map<string, Map<IpFamily, Drift[]>>(),
  /** Grows with each backend that is gone, and with each frontend that is missing. */
  staleness: memoizeLocally(({ hops, frontends }: TablePart): number => {
    let gone = 0;
    for (const { backends } of hops.values()) for (const backend of backends) if (!wanted.backends.has(backend)) gone++;
    return gone - frontends.size;
  }),
}));

function worthComparing(groups: NodeView[][], wanted: Wanted): NodeView[][] {
  if (groups.length <= MOST_COMPARED) return groups;
  const { staleness } = workOn(wanted);
  const stalenessOf = ([node]: NodeView[]): number =>
    serviceTablesIn(node?.facts ?? {}).reduce(
      (sum, { parts }) => parts.reduce((n, part) => n + staleness(part), sum),
      0,
    );
  const ranked = groups
    .map((nodes) => ({ nodes, score: stalenessOf(nodes) }))
    .sort((a, b) => b.score - a.score)
    .map(({ nodes }) => nodes);
  const witnesses = MOST_COMPARED / 6;
  return [...ranked.slice(0, MOST_COMPARED - witnesses), ...ranked.slice(-witnesses)];
}

const digestsOf = noted(({ facts }: NodeView) =>
  serviceTablesIn(facts)
    .map(({ digest }) => digest)
    .join(),
);

/** Of a node's tables, the one that fits best counts: the others are left from another mode, or another backend. */
export function ruleSetsOf(view: ClusterView, nodes: readonly NodeView[]): RuleSet[] {
  const wanted = wantedIn(view);
  if (!wanted) return [];
  const { comparisons } = workOn(wanted);
  const compared = (table: ServiceTable): Map<IpFamily, Drift[]> => {
    const comparison = comparisons.get(table.digest) ?? compare(table, wanted);
    comparisons.set(table.digest, comparison);
    return comparison;
  };
  const groups = groupBy(nodes, digestsOf);
  groups.delete('');
  return worthComparing([...groups.values()], wanted).flatMap((alike) => {
    const results = serviceTablesIn(alike[0]?.facts ?? {}).map(compared);
    return distinct(results.flatMap((result) => [...result.keys()])).map((family) => {
      const [drifts = []] = distinct(results.map((result) => result.get(family))).sort((a, b) => a.length - b.length);
      return { family, nodes: alike, drifts };
    });
  });
}
