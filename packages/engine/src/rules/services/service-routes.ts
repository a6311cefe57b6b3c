// Follows a frontend through a table's chains to its backends.
import type { Hop, ServiceTable, TablePart } from './service-tables.ts';

export interface ServiceRoutes {
  chainOf(frontend: string): string | undefined;
  hopOf(chain: string): Hop | undefined;
}

export interface Way {
  chains: ReadonlySet<string>;
  /** Empty if no rule takes the frontend anywhere. Undefined if the rules cannot be read. */
  backends?: string[];
}

/** The parts of a table as one. */
function joined(parts: readonly TablePart[]): Pick<TablePart, 'frontends' | 'hops'> {
  const [frontends, hops] = [new Map<string, string>(), new Map<string, Hop>()];
  for (const part of parts) {
    for (const [frontend, chain] of part.frontends) frontends.set(frontend, chain);
    for (const [chain, hop] of part.hops) hops.set(chain, hop);
  }
  return { frontends, hops };
}

export function routesOf({ parts }: ServiceTable): ServiceRoutes {
  const { frontends, hops } = joined(parts);
  return { chainOf: (frontend) => frontends.get(frontend), hopOf: (chain) => hops.get(chain) };
}

/** The parts of a table that another lacks. */
export function partsNotIn(other: ServiceTable, { parts }: ServiceTable): TablePart[] {
  const shared = new Set(other.parts.map(({ digest }) => digest));
  return parts.filter(({ digest }) => !shared.has(digest));
}

function keysThatDiffer<Value>(
  a: Map<string, Value>,
  b: Map<string, Value>,
  isSame: (a: Value, b: Value) => boolean,
): string[] {
  const keys = [...b.keys()].filter((key) => !a.has(key));
  for (const [key, value] of a) {
    const other = b.get(key);
    if (other === undefined || !isSame(value, other)) keys.push(key);
  }
  return keys;
}

const isSameList = (a: string[], b: string[]): boolean =>
  a.length === b.length && a.every((item, index) => item === b[index]);
const isSameHop = (a: Hop, b: Hop): boolean =>
  a.isOpaque === b.isOpaque && isSameList(a.jumps, b.jumps) && isSameList(a.backends, b.backends);

/** A table's routes, read only where its parts are not the base's, and the frontends and chains that differ. */
export function routesOver(
  base: { table: ServiceTable; routes: ServiceRoutes },
  table: ServiceTable,
): ServiceRoutes & { changed: string[] } {
  const [added, removed] = [joined(partsNotIn(base.table, table)), joined(partsNotIn(table, base.table))];
  return {
    chainOf: (key) => added.frontends.get(key) ?? (removed.frontends.has(key) ? undefined : base.routes.chainOf(key)),
    hopOf: (key) => added.hops.get(key) ?? (removed.hops.has(key) ? undefined : base.routes.hopOf(key)),
    changed: [
      ...keysThatDiffer(added.frontends, removed.frontends, Object.is),
      ...keysThatDiffer(added.hops, removed.hops, isSameHop),
    ],
  };
}

export function wayOf(routes: ServiceRoutes, frontend: string): Way {
  const chains = new Set([routes.chainOf(frontend) ?? '']);
  const backends: string[] = [];
  // A set's iterator also visits what is added meanwhile, and each chain only once.
  for (const chain of chains) {
    const hop = routes.hopOf(chain);
    if (hop?.isOpaque) return { chains };
    for (const backend of hop?.backends ?? []) backends.push(backend);
    for (const next of hop?.jumps ?? []) chains.add(next);
  }
  return { chains, backends };
}
