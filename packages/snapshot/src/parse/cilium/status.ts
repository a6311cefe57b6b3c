import type { AgentProblem, AgentStatus } from '../../wire/index.ts';
import { notOutputOf } from '../errors.ts';
import { defined, looksLikeJson, objectOf, parseJson, textOf } from '../json.ts';
import { forEachLine, splitAt } from '../lines.ts';

const COMMAND = 'cilium-dbg status';
/** The agent itself, and the two places from which it learns of pods and peers. */
const PARTS = ['Cilium', 'Kubernetes', 'KVStore'];

/** Each setting in the agent's own words. */
interface Said {
  stateOf(part: string): string | undefined;
  hostRouting?: string;
  masquerading?: string;
  encryption?: string;
}

function saidInJson(text: string): Said {
  const status = objectOf(parseJson(text));
  const { enabled, mode } = objectOf(status.masquerading);
  return {
    stateOf: (part) => textOf(objectOf(status[part.toLowerCase()]).state),
    hostRouting: textOf(objectOf(status.routing)['intra-host-routing-mode'] ?? objectOf(status['host-routing']).mode),
    masquerading: status.masquerading && !enabled ? 'disabled' : textOf(mode),
    encryption: textOf(objectOf(status.encryption).mode),
  };
}

function saidInText(text: string): Said {
  const values = new Map<string, string>();
  forEachLine(text, (line) => {
    const [label, value] = splitAt(line, ':') ?? [];
    if (label && value && !values.has(label.toLowerCase())) values.set(label.toLowerCase(), value);
  });
  const firstWord = (label: string): string | undefined => values.get(label.toLowerCase())?.match(/^\w{1,30}/)?.[0];
  return {
    stateOf: firstWord,
    hostRouting: values.get('routing')?.match(/Host: (\w+)/)?.[1] ?? firstWord('Host Routing'),
    masquerading: firstWord('Masquerading'),
    encryption: firstWord('Encryption'),
  };
}

function oneOf<Word extends string>(words: readonly Word[], said: string | undefined): Word | undefined {
  return words.find((word) => word === said?.toLowerCase());
}

/** `cilium-dbg status`, as text or JSON, or the reply to `GET /v1/healthz`. Messages are free text, and are left out. */
export function parseAgentStatus(text: string): AgentStatus {
  const said = looksLikeJson(text) ? saidInJson(text) : saidInText(text);
  if (said.stateOf('Cilium') === undefined) throw notOutputOf(COMMAND);
  const problems = PARTS.flatMap((part): AgentProblem[] => {
    const state = ['Warning', 'Failure'].find((bad) => bad.toLowerCase() === said.stateOf(part)?.toLowerCase());
    return state ? [{ part, state }] : [];
  });
  return defined({
    problems,
    hostRouting: oneOf(['legacy', 'bpf'], said.hostRouting),
    masquerading: oneOf(['disabled'], said.masquerading) ? 'off' : oneOf(['iptables', 'bpf'], said.masquerading),
    encryption: oneOf(['wireguard', 'ipsec'], said.encryption),
  });
}
