// A pasted command line, taken apart: what ran, where it ran, and whether its output is whole.

export interface PodName {
  name: string;
  namespace?: string;
}

export interface Command {
  /** The program and its arguments, without `sudo`, `ssh HOST` and the like. Empty if it only opens a shell. */
  words: string[];
  /** The machine that `ssh` or `kubectl debug` ran it on. */
  host?: string;
  /** The pod that `kubectl exec` or `run` ran it in. */
  pod?: PodName;
  /** It ran in a container or network namespace that is not known as a pod. */
  isElsewhere?: true;
  /** Its output went through `grep`, `head` or the like. */
  isFiltered?: true;
  /** Its output went to a file. */
  isRedirected?: true;
  /** It opens a shell in another network namespace, whose prompt looks like the machine's own. */
  keepsPrompt?: true;
  /** The further commands of the line, whose output follows. */
  later?: Command[];
}

/** No real command is longer, and the bound keeps the work on each line small. */
const MOST_CHARACTERS = 2000;
const MOST_WRAPPERS = 8;

const TOKEN = /\d?>>?&?\d?|\|\||&&|[|;]|(?:\$\([^()]*\)|"[^"]*"|'[^']*'|[^\s|;>&"'])+/g;
const KEEPS_ALL_LINES =
  /^(?:less|more|cat|tee|sort|column|bat|ConvertTo-Json|Out-String|Out-Host|(?:jq|yq)(?: -\w+)*(?: \.)?$)(?: |$)/i;
const SHELL = /^(?:(?:ba|a|z|da)?sh|su|powershell|pwsh|cmd)$/;
const KUBECTL = /^(?:k|kc|kubectl|oc|microk8s\.kubectl)$/;

/** Programs that run the rest of their line, with those of their options that take a value. */
const WRAPPERS = new Map([
  ['sudo', /^-[ugp]$/],
  ['doas', /^-u$/],
  ['env', /^-u$/],
  ['time', /^-[fo]$/],
  ['watch', /^-n$/],
  ['timeout', /^-[ks]$/],
  ['chroot', /^--userspec$/],
  ['busybox', /^$/],
  ['ssh', /^-[BbcDEeFIiJLlmOopQRSWw]$/],
]);
const KUBECTL_VALUES =
  /^(?:-[nclos]|--(?:namespace|context|kubeconfig|container|selector|field-selector|output|image|restart|server|as|overrides|profile|target|sort-by))$/;

function programOf(word: string): string {
  return (word.split(/[/\\]/).at(-1) ?? '').replace(/\.exe$/i, '');
}

/** The arguments that are neither options nor their values. */
export function operandsOf(words: readonly string[], takesValue: RegExp): string[] {
  return words.filter((word, index) => !word.startsWith('-') && !takesValue.test(words[index - 1] ?? '\0'));
}

export function kubectlOperands(words: readonly string[]): string[] {
  return operandsOf(words.slice(1), KUBECTL_VALUES);
}

/** `-n NAME`, `-nNAME`, `--namespace NAME` or `--namespace=NAME`. */
export function namespaceOf(words: readonly string[]): string | undefined {
  return / (?:-n[ =]?|--namespace[ =])([a-z\d][a-z\d-]*)(?: |$)/.exec(words.join(' '))?.[1];
}

/** Where the first operand stands, or the end if there is none. */
function firstOperand(words: readonly string[], takesValue: RegExp): number {
  const index = words.findIndex((word, at) => at > 0 && !word.startsWith('-') && !takesValue.test(words[at - 1] ?? ''));
  return index < 0 ? words.length : index;
}

function enterPod(command: Command, words: string[]): string[] | undefined {
  const dashes = words.indexOf('--');
  const own = dashes < 0 ? words : words.slice(0, dashes);
  const [verb = '', target = '', ...rest] = kubectlOperands(own);
  if (!/^(?:exec|run|debug|rsh|node-shell)$/.test(verb)) return undefined;
  const node = verb === 'node-shell' ? target : /^(?:no|nodes?)\/(.+)/.exec(target)?.[1];
  if (node) command.host = node;
  else command.pod = { name: target.replace(/^(?:po|pods?)\//, ''), namespace: namespaceOf(own) };
  return dashes < 0 ? rest : words.slice(dashes + 1);
}

/** Whether this is `nsenter`, `unshare` or `ip netns exec` with a shell to run, or with no program at all. */
function opensNamespaceShell(words: string[]): boolean {
  const line = words.join(' ');
  const isIp = /^ip net\w* e\w* /.test(line);
  // Process 1 is how a debugging pod gets to the node itself.
  if (!isIp && (!/^(?:nsenter|unshare)\b/.test(line) || / (?:-t ?|--target[ =])1(?: |$)/.test(line))) return false;
  // The process may be given by a command of its own, as in `-t $(pidof nginx)`.
  const plain = line.replace(/\$\(.*\)|`.*`/, 'PID').split(' ');
  const [program, ...args] = plain.slice(isIp ? 4 : firstOperand(plain, /^(?:-[a-zA-Z]*[tSG]|--target)$/));
  return program === undefined || (SHELL.test(programOf(program)) && !args.includes('-c'));
}

/** The command that `words` runs in turn, if it is a wrapper. Notes in `command` where that happens. */
function unwrapped(command: Command, words: string[]): string[] | undefined {
  const [program = '', second] = words;
  if (/^\w+=/.test(program)) return words.slice(1);
  if (/^(?:k3s|k0s|microk8s|minikube)$/.test(program) && second === 'kubectl') return words.slice(1);
  if (program === 'kubectl') return enterPod(command, words);
  if (SHELL.test(program)) return words.includes('-c') ? words.slice(words.indexOf('-c') + 1) : [];
  if (opensNamespaceShell(words)) {
    command.isElsewhere = true;
    command.keepsPrompt = true;
    return [];
  }
  if (program === 'nsenter' || (/^(?:docker|podman|crictl|nerdctl|ip)$/.test(program) && words.includes('exec'))) {
    command.isElsewhere = true;
  }
  const takesValue = WRAPPERS.get(program);
  if (!takesValue) return undefined;
  const rest = words.slice(firstOperand(words, takesValue));
  if (program === 'ssh') command.host = rest[0]?.split('@').at(-1);
  return /^(?:ssh|timeout|chroot)$/.test(program) ? rest.slice(1).filter((word) => word !== '--') : rest;
}

/** The words of the line's first command. Notes in `command` what follows them. */
function firstWords(command: Command, line: string): string[] {
  const tokens = line.slice(0, MOST_CHARACTERS).match(TOKEN) ?? [];
  const stages: string[][] = [[]];
  const statements: string[][] = [[]];
  for (const [index, token] of tokens.entries()) {
    if (token.startsWith('#')) break;
    if (/^(?:;|&&|\|\|)$/.test(token)) statements.push([]);
    else statements.at(-1)?.push(token);
    if (/^1?>>?$/.test(token)) command.isRedirected = true;
    if (/^(?:;|&&|\|\|?)$/.test(token)) stages.push(token === '|' ? [] : ['cat']);
    else if (!/^\d?>/.test(token) && !/^\d?>>?$/.test(tokens[index - 1] ?? '')) {
      stages.at(-1)?.push(token.replace(/"([^"]*)"|'([^']*)'/g, '$1$2'));
    }
  }
  const { host, pod, isElsewhere } = command;
  for (const statement of statements.slice(1).map((parts) => parts.join(' '))) {
    // A bare `echo` only ends the line that the command before it left open.
    if (/^(?:echo)?$/.test(statement)) continue;
    command.later ??= [];
    command.later.push(parseCommand(statement, { host, pod, isElsewhere }));
  }
  const [words = [], ...later] = stages;
  if (later.some((stage) => stage.length > 0 && !KEEPS_ALL_LINES.test(stage.join(' ')))) command.isFiltered = true;
  return words;
}

/** `place` is where the line runs, if another command handed it over. */
export function parseCommand(line: string, place: Pick<Command, 'host' | 'pod' | 'isElsewhere'> = {}): Command {
  const command: Command = { ...place, words: [] };
  let words = firstWords(command, line);
  for (let depth = 0; depth < MOST_WRAPPERS && words[0] !== undefined; depth++) {
    const program = programOf(words[0]);
    words[0] = KUBECTL.test(program) ? 'kubectl' : program;
    const inner = unwrapped(command, words);
    if (!inner) break;
    // `ssh host "ip route"` and `sh -c "ip route"` hand over a whole line as one word.
    words = inner.length === 1 ? firstWords(command, inner[0] ?? '') : inner;
  }
  return { ...command, words };
}

/** Whether a `kubectl get` shows only some of the objects of its namespace. */
export function selectsSome({ words, isFiltered }: Command): boolean {
  if (isFiltered) return true;
  if (words[0] !== 'kubectl') return false;
  const [, kinds = '', name] = kubectlOperands(words);
  const hasSelector = words.some((word) => /^(?:-l|--selector|--field-selector)/.test(word));
  return hasSelector || name !== undefined || kinds.includes('/');
}
