// Works out which node each output came from.
import { LIMITS } from '../schema/limits.ts';
import { type Directory, ownAddresses } from './directory.ts';
import { groupBy, listOf, onlyOne } from './lists.ts';
import type { NodeOutput } from './outputs.ts';
import type { Piece, Shell } from './split.ts';

export type Place = { node: string; inPod: boolean } | { unknown: string };

/** For output that names no machine, in an input that names none either. */
const UNNAMED = 'unnamed-node';

const NO_NODE = 'nothing says which node it is from; put a prompt such as `root@NODE:~#` before its command';

/** What only a Kubernetes node has, among its devices, routes and rules. */
const NODE_SIGNS =
  /\b(?:cni0|flannel|cali[\da-f]{6}|vxlan\.calico|tunl0|cilium_|kube-(?:bridge|ipvs0)|KUBE-|eni[\da-f]{6})/i;

export class Places {
  readonly #directory: Directory;
  readonly #byShell: Map<Shell, NodeOutput[]>;
  readonly #ofShell = new Map<Shell, Place | undefined>();
  readonly #ofPiece = new Map<Piece, Place>();

  /** Teaches `directory` each node that it finds. Named machines go first, since their addresses place the others. */
  constructor(directory: Directory, outputs: readonly NodeOutput[]) {
    this.#directory = directory;
    this.#byShell = groupBy(outputs, ({ piece }) => piece.shell);
    const order = ({ piece, node }: NodeOutput): number => {
      if (piece.shell.pod || piece.shell.isElsewhere) return 3;
      return piece.shell.host ? 0 : 1 + Number(ownAddresses(node).length === 0);
    };
    const ranked = outputs.map((output) => ({ output, rank: order(output) })).sort((a, b) => a.rank - b.rank);
    for (const { output } of ranked) {
      const place = this.of(output.piece, output);
      this.#ofPiece.set(output.piece, place);
      if ('node' in place && !place.inPod) directory.learn(place.node, output.node);
    }
  }

  of(piece: Piece, output?: NodeOutput): Place {
    const known = this.#ofPiece.get(piece);
    if (known) return known;
    const { shell, caption } = piece;
    if (shell.host || shell.pod || shell.isElsewhere) return this.#shell(shell) ?? { unknown: NO_NODE };
    const own = output && this.#nodeWith([output]);
    const node = own ?? this.#nodeIn(caption) ?? this.#soleWindowsNode(output);
    return node ? { node, inPod: false } : (this.#shell(shell) ?? this.#lastResort(output));
  }

  #shell(shell: Shell): Place | undefined {
    if (!this.#ofShell.has(shell)) this.#ofShell.set(shell, this.#find(shell));
    return this.#ofShell.get(shell);
  }

  #find(shell: Shell): Place | undefined {
    const directory = this.#directory;
    const outputs = this.#byShell.get(shell) ?? [];
    const { host, isNode } = shell;
    const named = host && directory.nodeCalled(host);
    if (named) return { node: named, inPod: false };

    const podName = shell.pod ?? (host ? { name: host } : undefined);
    const pod = podName && directory.podCalled(podName);
    if (pod?.node) return { node: pod.node, inPod: !directory.isOnHostNetwork(pod) };

    const node = this.#nodeWith(outputs);
    if (node) return { node, inPod: false };
    const addresses = outputs.flatMap((output) => ownAddresses(output.node));
    const holder = onlyOne(addresses.flatMap((address) => directory.nodeOfPodAt(address) ?? []));
    if (holder && (podName || shell.isElsewhere)) return { node: holder, inPod: true };

    if (shell.pod)
      return { unknown: `nothing says which node pod ${shell.pod.name} is on; add \`kubectl get pods -A -o wide\`` };
    if (shell.isElsewhere) return { unknown: 'it ran in a container that nothing places; add its `kubectl exec` line' };
    if (!host || host.length > LIMITS.nameLength) return undefined;
    const hasSigns = outputs.some(({ piece }) => piece.lines.some((line) => NODE_SIGNS.test(line)));
    const isListed = directory.kubeNodes.length > 0;
    if (isNode || hasSigns || (!isListed && outputs.length > 0)) return { node: host.toLowerCase(), inPod: false };
    return { unknown: `${host} is not known as a node or a pod; add \`kubectl get nodes,pods -A -o wide\`` };
  }

  /** The one node that has the addresses which these outputs show as their machine's own. */
  #nodeWith(outputs: readonly NodeOutput[]): string | undefined {
    const directory = this.#directory;
    const gateways = outputs.flatMap(({ node }) => [
      ...listOf(node.facts.addresses).flatMap(({ device, address }) =>
        /^(?:cni0|flannel\.)/.test(device) ? address : [],
      ),
      ...listOf(node.facts.subnetEnv).flatMap(({ key, value }) =>
        key === 'FLANNEL_SUBNET' ? value.split('/', 1) : [],
      ),
    ]);
    const byAddress = outputs.flatMap(({ node }) => ownAddresses(node).flatMap((one) => directory.nodeAt(one) ?? []));
    return onlyOne([...byAddress, ...gateways.flatMap((address) => directory.nodeOfPodAt(address) ?? [])]);
  }

  /** The one node that a heading or a path names, as in "On worker-1:" and `worker-1-routes.txt`. */
  #nodeIn(caption = ''): string | undefined {
    const named = (caption.match(/[\w.-]+/g) ?? []).flatMap((word) => {
      const starts = [...word.matchAll(/[-_.]|$/g)].map(({ index }) => word.slice(0, index));
      return starts
        .reverse()
        .flatMap((start) => this.#directory.nodeCalled(start) ?? [])
        .slice(0, 1);
    });
    return onlyOne(named);
  }

  #soleWindowsNode(output: NodeOutput | undefined): string | undefined {
    if (!output?.file.startsWith('hns-')) return undefined;
    return onlyOne(this.#directory.kubeNodes.filter(({ os }) => os === 'windows').map(({ name }) => name));
  }

  /** With no list of nodes to contradict it, a machine goes by its address. */
  #lastResort(output: NodeOutput | undefined): Place {
    const { kubeNodes, names } = this.#directory;
    if (!output || kubeNodes.length > 0) return { unknown: NO_NODE };
    const { shell } = output.piece;
    const addresses = (this.#byShell.get(shell) ?? []).flatMap(({ node }) => ownAddresses(node).slice(0, 1));
    const node = ownAddresses(output.node)[0] ?? onlyOne(addresses.map((one) => this.#directory.nodeAt(one) ?? one));
    if (node) return { node, inPod: false };
    return names.size === 0 || onlyOne(names) === UNNAMED ? { node: UNNAMED, inPod: false } : { unknown: NO_NODE };
  }
}
