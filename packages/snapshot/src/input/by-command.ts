// Which file of a capture a command's output belongs in.
import { isDeepStrictEqual } from 'node:util';
import { type Command, kubectlOperands, namespaceOf, operandsOf, selectsSome } from '../capture/command.ts';

export type Meaning =
  /** `file` is a name in `nodes/NAME/`. A partial one adds to a whole table, and is nothing without it. */
  | { kind: 'node'; file: string; isPartial?: boolean; device?: string }
  | { kind: 'cluster' | 'probe' | 'probes-csv' | 'hostname' }
  /** The command does not tell, so the content must. */
  | { kind: 'unknown' }
  | { kind: 'useless'; reason: string; isDoubt?: boolean };

const NOT_READ: Meaning = { kind: 'useless', reason: 'podpath does not read the output of this command' };

export function nodeFile(file: string, isPartial = false): Meaning {
  return { kind: 'node', file, isPartial };
}

/** iproute2 takes any start of a word for the word. */
function abbreviates(word: string | undefined, ...wholes: string[]): boolean {
  return word !== undefined && word !== '' && wholes.some((whole) => whole.startsWith(word));
}

/** `ip` and `bridge`: the object, and the words that narrow the listing. Undefined if it is no listing. */
function listingOf(words: string[]): { object?: string; selectors: string[] } | undefined {
  const [object, verb, ...selectors] = operandsOf(words.slice(1), /^-(?:f|family|n|netns)$/);
  return verb === undefined || abbreviates(verb, 'show', 'list', 'lst') || verb === 'ls'
    ? { object, selectors }
    : undefined;
}

function ofOneDevice(file: string, selectors: string[]): Meaning {
  const [keyword = '', device] = selectors;
  const isOfDevice = selectors.length === 2 && /^(?:dev|brport)$/.test(keyword);
  return {
    kind: 'node',
    file,
    isPartial: selectors.length > 0 && !isOfDevice,
    device: isOfDevice ? device : undefined,
  };
}

function meaningOfIp(words: string[]): Meaning {
  const listing = listingOf(words);
  if (!listing || words.some((word) => /^-(?:n|netns)$/.test(word))) return NOT_READ;
  if (words.some((word) => /^--?(?:br|brief|o|oneline)$/.test(word))) {
    return { kind: 'useless', reason: 'the short forms of `ip` leave too much out; run it without -br and -o' };
  }
  const { object, selectors } = listing;
  const isIpv6 = words.includes('-6') || words.includes('inet6');
  const ip = isIpv6 ? 'ip6' : 'ip';
  const isNarrowed = selectors.length > 0;
  // With a family, `ip addr` leaves out the devices that have no address of it.
  const hasFamily = isIpv6 || words.includes('-4') || words.includes('inet');
  if (abbreviates(object, 'address')) return nodeFile('ip-addr', isNarrowed || hasFamily);
  if (abbreviates(object, 'link')) return nodeFile('ip-link', isNarrowed);
  if (abbreviates(object, 'route')) {
    return nodeFile(`${ip}-route`, isNarrowed && !/^t(?:able?)? (?:all|main|0|254)$/.test(selectors.join(' ')));
  }
  if (abbreviates(object, 'rule')) return nodeFile(`${ip}-rule`, isNarrowed);
  if (abbreviates(object, 'neighbour', 'neighbor') && !isIpv6) return ofOneDevice('ip-neigh', selectors);
  return NOT_READ;
}

function meaningOfIptables([program = '', ...args]: string[]): Meaning {
  const file = `${program.replace(/-nft|-save/g, '')}-save`;
  if (program.endsWith('-save'))
    return nodeFile(
      file,
      args.some((word) => /^(?:-t|--table)/.test(word)),
    );
  return args.some((word) => /^(?:-[a-z]*[LS]|--list)/.test(word)) ? nodeFile(file) : NOT_READ;
}

function meaningOfFile(words: string[]): Meaning {
  const [path = '', other] = operandsOf(words.slice(1), /^$/);
  const name = path.split(/[/\\]/).at(-1) ?? '';
  if (other !== undefined || name.includes('*')) return { kind: 'unknown' };
  if (name === 'subnet.env' || /^(?:\/etc\/)?resolv\.conf$/.test(path)) return nodeFile(name);
  if (path === '/etc/hostname') return { kind: 'hostname' };
  if (/resolv\.conf$/.test(name)) return NOT_READ;
  return /cni|^\d\d-/.test(path) && /\.(?:conf|conflist)$/.test(name) ? nodeFile(`cni/${name}`) : { kind: 'unknown' };
}

function meaningOfCilium(words: string[]): Meaning {
  const [, map] = /^bpf (ipcache|tunnel|metrics) (?:list|ls)$/.exec(words.slice(1).join(' ')) ?? [];
  if (map) return nodeFile(map === 'tunnel' ? 'cilium-tunnels' : `cilium-${map}`);
  return words[1] === 'status' ? nodeFile('cilium-status') : NOT_READ;
}

function meaningOfEthtool([, option = '', device]: string[]): Meaning {
  const letter = /^(?:-k|--show-(?:offload|features))$/.test(option) ? 'k' : /^(?:-i|--driver)$/.test(option) && 'i';
  return letter && device ? nodeFile(`ethtool-${letter}.${device}`) : NOT_READ;
}

/** `file` if the command's arguments have this form. */
function whenArguments(form: RegExp, file: string): (words: string[]) => Meaning {
  return (words) => (form.test(words.slice(1).join(' ')) ? nodeFile(file) : NOT_READ);
}

const PROGRAMS: [program: RegExp, meaning: (words: string[]) => Meaning][] = [
  [/^ip$/, meaningOfIp],
  [/^ip6?tables(?:-nft|-legacy)?(?:-save)?$/, meaningOfIptables],
  [/^(?:cat|type|Get-Content|gc|less|more)$/i, meaningOfFile],
  [/^cilium(?:-dbg)?$/, meaningOfCilium],
  [/^ethtool$/, meaningOfEthtool],
  [/^ifconfig$/, (words) => nodeFile('ip-addr', operandsOf(words, /^$/).length > 1)],
  [/^route$/, whenArguments(/^(?:-[n4v]+ ?)*$/, 'ip-route')],
  [/^netstat$/, whenArguments(/^(?:-n )?-n?rn?(?: -n)?$/, 'ip-route')],
  [/^sysctl$/, whenArguments(/^[^=]*$/, 'sysctl')],
  [/^ss$/, whenArguments(/^(?=.*[la])(?=.*t)(?=.*u)(?:-[lantupH]+ ?)+$/, 'ss')],
  [/^wg$/, whenArguments(/^(?:show(?: all)?)?$/, 'wg-show')],
  [/^nft$/, whenArguments(/^(?:-[ans]+ )*list ruleset$/, 'nft-ruleset')],
  [/^ipset$/, whenArguments(/^(?:-S|-{0,2}save)$/, 'ipset-save')],
  [/^ipvsadm$/, whenArguments(/^(?:-[Lln]+ ?)+$/, 'ipvsadm')],
  [/^Get-HnsNetwork$/i, whenArguments(/^(?:-Detailed)?$/i, 'hns-network')],
  [/^Get-HnsEndpoint$/i, whenArguments(/^$/, 'hns-endpoint')],
  [/^Get-Hns(?:PolicyList|LoadBalancer)$/i, whenArguments(/^$/, 'hns-policylist')],
  [
    /^bridge$/,
    (words) => {
      const listing = listingOf(words);
      return listing && abbreviates(listing.object, 'fdb') ? ofOneDevice('bridge-fdb', listing.selectors) : NOT_READ;
    },
  ],
  [
    /^(?:kubectl|calicoctl)$/,
    (words) => (/^(?:get|describe)$/.test(kubectlOperands(words)[0] ?? '') ? { kind: 'cluster' } : NOT_READ),
  ],
  [/^(?:ping6?|curl|wget|nc|ncat|netcat|telnet|dig|nslookup|host|Test-NetConnection|tnc)$/i, () => ({ kind: 'probe' })],
  [
    /^(?:hostname|uname)$/,
    (words) => (/^(?:hostname(?: -[fs])?|uname -[an])$/.test(words.join(' ')) ? { kind: 'hostname' } : NOT_READ),
  ],
  // These print what looks like a table, and is a part of one, or a log of one.
  [/^(?:grep|egrep|head|tail|awk|sed|diff|journalctl|dmesg|tcpdump|docker|crictl|helm|systemctl)$/, () => NOT_READ],
];

function meaningOfProgram({ words }: Command): Meaning {
  return PROGRAMS.find(([program]) => program.test(words[0] ?? ''))?.[1](words) ?? { kind: 'unknown' };
}

function stagesOf(command: Command): Command[] {
  return [command, ...(command.later ?? []).flatMap(stagesOf)];
}

/** Whether a stage's output is a whole listing that its content explains, given the place and namespace of `first`. */
function readsLike(first: Command, stage: Command): boolean {
  const [program = ''] = stage.words;
  if (/^(?:echo|sleep|date|cd|clear|true)$/.test(program)) return true;
  // A loop repeats its commands, and a listing of iptables shows one table without naming it.
  if (/^(?:for|while|until|if)$|^[({]|^ip6?tables(?!.*-save)/.test(program)) return false;
  const placeOf = ({ host, pod, isElsewhere }: Command): unknown[] => [host, pod, isElsewhere];
  if (!isDeepStrictEqual(placeOf(stage), placeOf(first)) || selectsSome(stage)) return false;
  const meaning = meaningOfProgram(stage);
  if (meaning.kind === 'cluster') return namespaceOf(stage.words) === namespaceOf(first.words);
  if (meaning.kind === 'node') return !meaning.isPartial && meaning.device === undefined;
  return meaning.kind !== 'useless' && meaning.kind !== 'probe';
}

/** Nothing marks where one command's output ends, so the content must tell all that differs between them. */
function meaningOfCompound(command: Command): Meaning {
  const stages = stagesOf(command);
  if (stages.every((stage) => readsLike(command, stage))) return { kind: 'unknown' };
  return {
    kind: 'useless',
    reason: 'the outputs of the commands on this line cannot be told apart; run these one at a time',
    isDoubt: stages.some((stage) => meaningOfProgram(stage).kind === 'probe'),
  };
}

export function meaningOfCommand(command: Command): Meaning {
  if (command.later) return meaningOfCompound(command);
  if (command.isRedirected) return { kind: 'useless', reason: 'its output went to a file; give podpath that file' };
  return meaningOfProgram(command);
}
