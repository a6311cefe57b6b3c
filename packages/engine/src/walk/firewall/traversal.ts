// Runs chains. Where a match cannot be judged, both possibilities are followed, each as a branch. Branches that come
// to the same packet merge again, so a doubt that changes nothing, as on a LOG rule, leaves no trace.
import { bind } from '../conntrack.ts';
import { type NatSide, type Packet, tupleKey } from '../packet.ts';
import type { FirewallRuleRef, Hook } from '../types.ts';
import { balancerIn, nextInBalancer } from './balancer.ts';
import type { Effect, Rule, Surroundings, Translation, Verdict } from './rule.ts';
import type { BaseChain, Chain } from './ruleset.ts';

export interface Doubt {
  why: 'random' | 'unknown';
  rule: FirewallRuleRef;
}

export interface Branch {
  packet: Packet;
  /** The branch exists only if this rule matched. */
  doubt?: Doubt;
  acceptedBy?: FirewallRuleRef;
  translatedBy?: FirewallRuleRef;
}

export interface Refusal {
  branch: Branch;
  action: 'drop' | 'reject';
  rule: FirewallRuleRef;
}

export interface HookContext {
  hook: Hook;
  around: Surroundings;
  /** Where chance picks a backend, this one is followed. */
  backend?: string;
  /** The address that MASQUERADE or REDIRECT would use. */
  deviceAddress(side: NatSide): string | undefined;
}

/** Several times what kube-proxy's rules for 10,000 services need. Past it, the step is unknown. */
const MAX_RULES_RUN = 300_000;
const MAX_DEPTH = 64;

function stateKey({ packet }: Branch): string {
  const { connection, mark, untracked, rerouteMark } = packet;
  return `${tupleKey(packet)} ${mark} ${untracked} ${rerouteMark} ${connection?.mark}`;
}

const certainty = ({ doubt }: Branch): number => (doubt ? Number(doubt.why === 'random') : 2);

/** One branch for each distinct packet: the one that rests on the least. */
export function merged(branches: Branch[]): Branch[] {
  if (branches.length < 2) return branches;
  const byState = new Map<string, Branch>();
  for (const branch of branches) {
    const key = stateKey(branch);
    const rival = byState.get(key);
    if (!rival || certainty(branch) > certainty(rival)) byState.set(key, branch);
  }
  return [...byState.values()];
}

export function doubting(branch: Branch, doubt: Doubt): Branch {
  return branch.doubt?.why === 'unknown' ? branch : { ...branch, doubt };
}

/** One pass through a base chain, and where its branches end. */
interface Pass {
  base: BaseChain;
  accepted: Branch[];
}

/** One rule being run, and where the branches go that it does not finish. */
interface Position {
  pass: Pass;
  rule: Rule;
  path: string[];
  ref(): FirewallRuleRef;
  next: Branch[];
  returned: Branch[];
}

/** One packet's way through the chains of one hook. */
export class Traversal {
  readonly refusals: Refusal[] = [];
  /** The addresses among which destination NAT chose. */
  readonly backends = new Set<string>();
  /** A rule whose action cannot be followed. Its packet is taken to be accepted. */
  opaque: FirewallRuleRef | undefined;

  readonly #context: HookContext;
  #rulesRun = 0;

  constructor(context: HookContext) {
    this.#context = context;
  }

  /** Gives the branches that the chain lets through. */
  through(base: BaseChain, branches: Branch[]): Branch[] {
    const pass: Pass = { base, accepted: [] };
    const path = [base.chain.name];
    const policy = { chain: base.chain.name, path, hook: this.#context.hook, ...base.place };
    for (const branch of this.#runChain(pass, base.chain, path, branches)) {
      if (base.dropsByDefault) this.refusals.push({ branch, action: 'drop', rule: policy });
      else pass.accepted.push(base.type === 'filter' ? { acceptedBy: policy, ...branch } : branch);
    }
    return merged(pass.accepted);
  }

  /** Gives the branches that return from the chain. */
  #runChain(pass: Pass, chain: Chain, path: string[], entering: Branch[]): Branch[] {
    const returned: Branch[] = [];
    let branches = entering;
    const balancer = balancerIn(chain, pass.base);
    const nextFrom = (after: number): number => {
      const index = balancer ? nextInBalancer(balancer, after, this.#context.backend) : after;
      return branches.reduce(
        (first, { packet }) => Math.min(first, chain.nextFor(packet.destination, index)),
        chain.texts.length,
      );
    };
    for (let index = nextFrom(0); index < chain.texts.length; index = nextFrom(index + 1)) {
      if (index === balancer?.start) for (const backend of balancer.indexOf.keys()) this.backends.add(backend);
      const ref = (): FirewallRuleRef => ({
        chain: chain.name,
        rule: chain.texts[index],
        position: index + 1,
        path,
        hook: this.#context.hook,
        ...pass.base.place,
      });
      const position: Position = { pass, rule: chain.ruleAt(index), path, ref, next: [], returned };
      for (const branch of branches) {
        if (++this.#rulesRun > MAX_RULES_RUN) this.#giveUp(position, branch);
        else this.#runRule(position, branch);
      }
      branches = merged(position.next);
    }
    return merged([...branches, ...returned]);
  }

  #runRule(position: Position, entering: Branch): void {
    let branch: Branch | undefined = entering;
    for (let index = 0; branch; index++) {
      const effect: Effect = position.rule[index]?.(branch.packet, this.#context.around) ?? false;
      if (typeof effect === 'object' && effect.kind === 'choice') {
        this.#choose(position, branch, effect);
        return;
      }
      branch = this.#apply(position, branch, effect);
    }
  }

  /** Only a choice among verdicts is followed. */
  #choose(position: Position, branch: Branch, { why, options }: Extract<Effect, { kind: 'choice' }>): void {
    const chosen = options.length > 1 ? doubting(branch, { why, rule: position.ref() }) : branch;
    for (const option of options) {
      const going = this.#apply(position, option === false ? branch : chosen, option);
      if (going) this.#giveUp(position, going);
    }
  }

  /** Gives the branch that goes on to the rule's next statement, if one does. */
  #apply(position: Position, branch: Branch, effect: Effect): Branch | undefined {
    if (effect === true) return branch;
    if (typeof effect !== 'object') {
      position.next.push(branch);
      return effect === false ? undefined : doubting(branch, { why: effect, rule: position.ref() });
    }
    if (effect.kind === 'change') return { ...branch, packet: this.#changed(position, branch.packet, effect.packet) };
    if (effect.kind !== 'choice') this.#obey(position, branch, effect);
    return undefined;
  }

  #changed({ pass }: Position, before: Packet, after: Packet): Packet {
    const reroutes = this.#context.hook === 'output' && pass.base.type === 'route' && before.mark !== after.mark;
    return reroutes ? { ...after, rerouteMark: after.mark } : after;
  }

  #obey(position: Position, branch: Branch, verdict: Verdict): void {
    const { pass, ref } = position;
    switch (verdict.kind) {
      case 'continue':
        position.next.push(branch);
        break;
      case 'return':
        position.returned.push(branch);
        break;
      case 'accept':
        pass.accepted.push(pass.base.type === 'nat' ? branch : { ...branch, acceptedBy: ref() });
        break;
      case 'drop':
      case 'reject':
        this.refusals.push({ branch, action: verdict.kind, rule: ref() });
        break;
      case 'jump':
      case 'goto':
        this.#enter(position, branch, verdict.chain, verdict.kind === 'jump' ? position.next : position.returned);
        break;
      case 'nat':
        this.#translate(position, branch, verdict);
        break;
      case 'opaque':
        this.#giveUp(position, branch);
    }
  }

  #enter(position: Position, branch: Branch, name: string, returnTo: Branch[]): void {
    const { pass, path } = position;
    const chain = pass.base.sibling(name);
    if (!chain || path.includes(name) || path.length >= MAX_DEPTH) this.#giveUp(position, branch);
    else for (const returned of this.#runChain(pass, chain, [...path, name], [branch])) returnTo.push(returned);
  }

  #translate(position: Position, branch: Branch, { side, address, port }: Translation): void {
    const resolved = address === 'device' ? this.#context.deviceAddress(side) : address;
    if (address === 'device' && resolved === undefined) {
      this.#giveUp(position, branch);
      return;
    }
    const packet = bind(branch.packet, side, { address: resolved, port });
    position.pass.accepted.push({ ...branch, packet, translatedBy: position.ref() });
  }

  #giveUp({ pass, ref }: Position, branch: Branch): void {
    this.opaque ??= ref();
    pass.accepted.push(branch);
  }
}
