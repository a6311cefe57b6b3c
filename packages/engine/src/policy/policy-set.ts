import type { KubePolicy } from '@podpath/snapshot/wire';
import { compareText, groupBy } from '../view/index.ts';
import { opaque } from './doubtful.ts';
import type { Doubt } from './match.ts';
import {
  DIRECTIONS,
  type Direction,
  type End,
  type Enforcer,
  type Identity,
  isRelatedObject,
  type Policy,
  type Reading,
  type Stance,
} from './model.ts';

/** Their kinds are collected only so that podpath can say that it cannot judge them. */
const UNREAD_GROUPS = ['crd.antrea.io', 'networking.k8s.aws'];

/** A policy that selects an end, or may, with what it says of one direction. */
export interface Applied {
  policy: Policy;
  stance: Stance;
  selects: true | Doubt;
}

/** For each direction the tiers in order, each with its policies in order. */
type Selection = Record<Direction, Applied[][]>;

function compareNumbers(a: number, b: number): number {
  return a < b ? -1 : Number(a > b);
}

function inOrder(a: Policy, b: Policy): number {
  const nameOf = ({ ref }: Policy): string => ref.replace(/^.*[ /]/, '');
  return (
    compareNumbers(a.tier.order, b.tier.order) ||
    compareText(a.tier.name, b.tier.name) ||
    compareNumbers(a.order, b.order) ||
    compareText(nameOf(a), nameOf(b)) ||
    compareText(a.ref, b.ref)
  );
}

/** A policy in a tier may be stored as `TIER.NAME`, and written with or without that prefix. */
function idOf({ group, kind, namespace, name, spec }: KubePolicy): string {
  const prefix = `${typeof spec.tier === 'string' ? spec.tier : 'default'}.`;
  const bare = name.startsWith(prefix) ? name.slice(prefix.length) : name;
  return [group, kind, namespace, bare].join('/');
}

/** A cluster's policies, as its enforcer reads them. Which of them select a pod is worked out once for each identity. */
export class PolicySet {
  readonly enforcer: Enforcer;
  readonly sources: readonly KubePolicy[];
  readonly readings: ReadonlyMap<KubePolicy, Reading>;

  readonly #byNamespace: ReadonlyMap<string | undefined, Policy[]>;
  readonly #selections = new WeakMap<Identity, Selection>();

  constructor(enforcer: Enforcer, sources: readonly KubePolicy[], known?: ReadonlyMap<KubePolicy, Reading>) {
    this.enforcer = enforcer;
    this.sources = sources;
    const related = sources.filter(isRelatedObject);
    const read = (source: KubePolicy): Reading =>
      UNREAD_GROUPS.includes(source.group)
        ? [opaque(source, { doubt: `podpath cannot judge policies of ${source.group}` }, ({ kind }) => kind === 'pod')]
        : enforcer.read(source, related);
    const policies = sources.filter((source) => !isRelatedObject(source));
    this.readings = new Map(policies.map((source) => [source, known?.get(source) ?? read(source)]));
    const inForce = [...this.readings.values()].flatMap((reading) => (Array.isArray(reading) ? reading : []));
    this.#byNamespace = groupBy([...inForce, ...(enforcer.standing ?? [])], ({ namespace }) => namespace);
  }

  get isEmpty(): boolean {
    return this.#byNamespace.size === 0;
  }

  /** The set after `kubectl apply` of these objects. */
  with(proposed: readonly KubePolicy[]): PolicySet {
    const byId = new Map(proposed.map((policy) => [idOf(policy), policy]));
    const kinds = new Set(proposed.map(({ kind, namespace }) => `${kind}/${namespace}`));
    const stays = (policy: KubePolicy): boolean =>
      !kinds.has(`${policy.kind}/${policy.namespace}`) || !byId.has(idOf(policy));
    const known = proposed.some(isRelatedObject) ? undefined : this.readings;
    return new PolicySet(this.enforcer, [...this.sources.filter(stays), ...byId.values()], known);
  }

  tiersFor(end: End, direction: Direction): Applied[][] {
    if (end.kind !== 'pod') return end.kind === 'node' ? this.#select(end, [])[direction] : [];
    const selection =
      this.#selections.get(end.identity) ?? this.#select(end, this.#byNamespace.get(end.identity.namespace) ?? []);
    this.#selections.set(end.identity, selection);
    return selection[direction];
  }

  #select(end: End, ofNamespace: readonly Policy[]): Selection {
    const selecting = [...ofNamespace, ...(this.#byNamespace.get(undefined) ?? [])]
      .filter((policy) => policy.selects(end) !== false)
      .sort(inOrder);
    const [egress = [], ingress = []] = DIRECTIONS.map((direction) => {
      const applied = selecting.flatMap((policy): Applied[] => {
        const [stance, selects] = [policy[direction], policy.selects(end)];
        return stance && selects ? [{ policy, stance, selects }] : [];
      });
      return [...groupBy(applied, ({ policy }) => policy.tier.name).values()];
    });
    return { egress, ingress };
  }
}
