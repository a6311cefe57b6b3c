// Runs the rules. Each is told only what the rules that are deeper than it have found, so every order that obeys the
// graph gives the same result.
import type { Finding } from '../finding.ts';
import { withVersions } from '../rules/general/versions.ts';
import { CAUSES } from '../rules/graph.ts';
import type { CauseGraph } from '../rules/relation.ts';
import type { Case, Clue, Regression, Rule, RuleContext } from '../rules/rule.ts';
import { Sightings } from '../rules/sightings.ts';
import { isSome } from '../rules/suspects.ts';
import { type ClusterView, groupBy, type Probe } from '../view/index.ts';
import { Claims } from './claims.ts';
import { canRun, hasNodeFacts } from './facts.ts';
import { knockOnFailures } from './knock-on.ts';
import { type Cause, causeOf, doesHarm } from './promises.ts';

interface Result {
  rule: Rule;
  cause: Cause;
  /** What it explains, and what fails in the wake of that. */
  paths: Set<Probe>;
  /** The deeper cause whose fix would clear this one. */
  foldedInto?: Result;
}

export interface FoundCause extends Omit<Result, 'foldedInto'> {
  /** The shallower causes that its fix would clear. `paths` includes theirs. */
  folded: Pick<Result, 'rule' | 'cause'>[];
}

export interface RuleFailure {
  rule: string;
  error: unknown;
}

export interface Causes {
  found: FoundCause[];
  /** The rules that threw. */
  failures: RuleFailure[];
  /** The failing probes that matter, and that no cause covers. */
  unaccounted: Probe[];
}

export interface RunOptions {
  regressions?: readonly Regression[];
  sightings?: Sightings;
  open?: readonly Finding[];
  graph?: CauseGraph;
  /** Any order in which each rule comes after those that are deeper. */
  order?: readonly Rule[];
}

/** A node that is joining, rebooting or leaving is at fault for nothing yet. Nor is one that lacks a required fact. */
function cluesThatCount(view: ClusterView, rule: Rule, { clues }: Case): Clue[] {
  return clues.filter(
    ({ node }) => node === undefined || (!view.node(node)?.settling && hasNodeFacts(view.node(node), rule.needs)),
  );
}

function isEffectOf(deeper: Result, { explains, nodes }: Cause): boolean {
  // A cause that breaks paths which the deeper one does not is a second fault, even on the same node.
  if (explains.length > 0 && deeper.paths.size > 0) return explains.every((probe) => deeper.paths.has(probe));
  const deeperNodes = new Set([...deeper.cause.nodes, ...(deeper.cause.sufferers ?? [])]);
  return nodes.length > 0 ? nodes.every((node) => deeperNodes.has(node)) : deeperNodes.size === 0;
}

/** A clue that fits both denied paths and others keeps only the others. */
function withoutDenied(clue: Clue, isDenied: (probe: Probe) => boolean): Clue {
  return clue.explains.some(isDenied) && !clue.explains.every(isDenied)
    ? { ...clue, explains: clue.explains.filter((probe) => !isDenied(probe)) }
    : clue;
}

type Past = Pick<RuleContext, 'regressions' | 'sightings' | 'open'>;

class Run {
  readonly failures: RuleFailure[] = [];
  /** In the graph's order, whatever the order in which the rules ran. */
  results: readonly Result[] = [];

  readonly #view: ClusterView;
  readonly #graph: CauseGraph;
  readonly #past: Past;
  readonly #claims: Claims;
  readonly #results = new Map<Rule, Result[]>();
  readonly #failed = new Set<Rule>();

  constructor(view: ClusterView, graph: CauseGraph, past: Past) {
    this.#view = view;
    this.#graph = graph;
    this.#past = past;
    this.#claims = new Claims(view);
  }

  /** One rule that throws must not cost a cluster the answers of all the others. */
  ask(rule: Rule): void {
    if (!canRun(this.#view, rule)) return;
    try {
      const own = this.#resultsOf(rule);
      if (own.length === 0) return;
      this.#results.set(rule, own);
      this.results = this.#graph.rules.flatMap((one) => this.#results.get(one) ?? []);
    } catch (error) {
      this.#failed.add(rule);
      this.failures.push({ rule: rule.id, error });
    }
  }

  #resultsOf(rule: Rule): Result[] {
    const [view, graph] = [this.#view, this.#graph];
    const deeper = this.results.filter((other) => other.cause.severity !== 'info' && graph.isDeeper(other.rule, rule));
    const { isTaken, ...failures } = this.#claims.of(deeper, (other) => graph.has(other.rule, 'hides', rule));
    const hasRivalFailed = [...this.#failed].some((other) => graph.isDeeper(other, rule));
    const denials = deeper.filter(({ cause }) => cause.isByPolicy);
    const isDenied = (probe: Probe): boolean => denials.some(({ paths }) => paths.has(probe));
    const isWake = ({ explains }: Clue): boolean => explains.length > 0 && explains.every(isTaken);

    const resultOf = (found: Case, clues: Clue[]): Result[] => {
      if (!isSome(clues)) return [];
      const cause = withVersions(view, rule.id, causeOf(view, found, clues, hasRivalFailed));
      const inItsWake = cause.severity === 'info' || cause.isByPolicy ? [] : knockOnFailures(view, cause.explains);
      const foldedInto = deeper.find((other) => graph.has(other.rule, 'causes', rule) && isEffectOf(other, cause));
      const paths = new Set([...cause.explains, ...inItsWake].filter((probe) => !isDenied(probe)));
      return [{ rule, cause, paths, foldedInto }];
    };

    return rule.check({ view, ...failures, ...this.#past }).flatMap((found) => {
      const clues = cluesThatCount(view, rule, found).map((clue) => withoutDenied(clue, isDenied));
      const own = clues.filter((clue) => !isWake(clue));
      // When deeper causes explain every failure that these clues fit, the clues make no finding of their own.
      // They become evidence of a deeper cause that brings them about, and are otherwise dropped.
      if (own.length < clues.length && own.every(({ explains }) => explains.length === 0)) {
        return resultOf(found, clues.filter(isWake)).filter(({ foldedInto }) => foldedInto);
      }
      const harmless = own.filter((clue) => !doesHarm(clue));
      return [...resultOf(found, own.filter(doesHarm)), ...resultOf(found, harmless)];
    });
  }
}

function rootOf(result: Result): Result {
  return result.foldedInto ? rootOf(result.foldedInto) : result;
}

/** Keeps one entry for each cause. */
export function findCauses(view: ClusterView, options: RunOptions = {}): Causes {
  const { regressions = [], sightings = new Sightings(view.state.at), graph = CAUSES, order = graph.rules } = options;
  const run = new Run(view, graph, { regressions, sightings, open: options.open ?? [] });
  for (const rule of order) run.ask(rule);
  const cited = new Set(run.results.flatMap(({ cause }) => (cause.severity === 'info' ? [] : (cause.cites ?? []))));
  const results = run.results.filter(({ cause }) => !cause.about || !cited.has(cause.about));
  const found = [...groupBy(results, rootOf)].map(([{ rule, cause }, family]) => ({
    rule,
    cause,
    paths: new Set(family.flatMap(({ paths }) => [...paths])),
    folded: family.filter(({ foldedInto }) => foldedInto),
  }));
  const isCovered = (probe: Probe, bySeverity: (cause: Cause) => boolean): boolean =>
    found.some(({ cause, paths }) => bySeverity(cause) && paths.has(probe));
  const { faults, filtered, unplaced } = view.probes;
  const unaccounted = [
    ...[...faults, ...unplaced].filter((probe) => !isCovered(probe, ({ severity }) => severity !== 'info')),
    ...filtered.filter((probe) => !isCovered(probe, () => true)),
  ];
  return { found, failures: run.failures, unaccounted };
}
