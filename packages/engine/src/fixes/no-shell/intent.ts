// What a command on a node is for, so that a system with no shell can do the same in its own way.
import { commandsIn } from '../shell-words.ts';

export type Intent =
  | { kind: 'sysctls'; values: Record<string, string> }
  | { kind: 'modules'; names: string[] }
  | { kind: 'offload'; device: string; feature: string; on: boolean }
  /** A boot-time file that repeats an `offload`. */
  | { kind: 'keep-offload' }
  | { kind: 'restart'; service: string }
  /** Anything else, as the words of the line's first command. */
  | { kind: 'other'; words: string[] };

/** Programs that act on a network namespace alone, and so work as well from a pod on the host's network. */
const NETWORK_PROGRAM =
  /^(ip|bridge|tc|ss|nstat|ethtool|nft|ip6?tables(-legacy|-nft)?(-save)?|conntrack|wg|ping|tracepath|tcpdump|nslookup|dig|curl)$/;
const FILTER = /^(for|echo|grep|sed|head|timeout)$/;

function sysctls(settings: string[]): Intent {
  return { kind: 'sysctls', values: Object.fromEntries(settings.map((setting) => setting.split(/ ?= ?(.*)/s, 2))) };
}

function intentOfFile(path: string, lines: string[]): Intent | undefined {
  // A pattern for devices only undoes a default of systemd's, and no other program reads one.
  const named = lines.filter((line) => !line.includes('*'));
  if (path.startsWith('/etc/sysctl.d/')) return named.length > 0 ? sysctls(named) : undefined;
  if (path.startsWith('/etc/modules-load.d/')) return { kind: 'modules', names: lines };
  return lines.some((line) => line.includes('ethtool -K')) ? { kind: 'keep-offload' } : undefined;
}

export function intentOf(line: string): Intent {
  const [first, ...others] = commandsIn(line);
  const words = first?.words.map(({ text }) => text) ?? [];
  const other: Intent = { kind: 'other', words };
  if (!first || others.length > 0 || first.words.some(({ expands }) => expands)) return other;
  const [program, verb = '', ...rest] = words;
  const [name = '', feature = '', state] = rest;
  if (program === 'sysctl' && verb === '-w') return sysctls(rest);
  if (program === 'modprobe' && rest.length === 0) return { kind: 'modules', names: [verb] };
  if (program === 'ethtool' && verb === '-K' && rest.length === 3) {
    return { kind: 'offload', device: name, feature, on: state === 'on' };
  }
  if (program === 'systemctl' && verb === 'restart' && rest.length === 1) return { kind: 'restart', service: name };
  return (program === 'printf' && intentOfFile(first.files[0] ?? '', rest)) || other;
}

/** Whether a line needs nothing of the node but its network: none of its files, and none of its services. */
export function needsOnlyNetwork(line: string): boolean {
  const commands = commandsIn(line);
  const programs = commands.map(({ words }) => words[words[0]?.text === 'timeout' ? 2 : 0]?.text ?? '');
  return (
    programs.some((program) => NETWORK_PROGRAM.test(program)) &&
    programs.every((program) => NETWORK_PROGRAM.test(program) || FILTER.test(program)) &&
    commands.every(({ files }) => files.every((file) => /^(\d|\/dev\/null)$/.test(file)))
  );
}
