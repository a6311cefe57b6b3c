// The likeliest reason why a pod of the network does not run: the CNI's agent, kube-proxy or a DNS server.
import type { KubePod } from '@podpath/snapshot/wire';
import type { Evidence, FixStep } from '../finding.ts';
import { elsewhere } from '../fixes/index.ts';
import { type ClusterView, distinct, groupBy, listOf, memoize, type NodeView } from '../view/index.ts';
import { troubleOf } from './daemons.ts';
import { badVersionsIn } from './general/versions.ts';
import { clusterOnlyResolvers, resolveOutsideCluster } from './host/cluster-only-resolver.ts';

interface Reason {
  /** A clause that follows "The likeliest reason:". It names no node, so that nodes can share it. */
  text: string;
  /** What to change, as the title of a step. */
  cure?: string;
  steps?(nodes: string[]): FixStep[];
}

type Sign = [pattern: RegExp, text: string, cure: string];

const CANNOT_PULL = /ImagePull|ErrImage|InvalidImageName/;

// biome-ignore format: a table
const PULL_SIGNS: Sign[] = [
  [/not found|manifest unknown|no match for platform|InvalidImageName/i, 'the registry has no such image for this node', "Correct the image's name or tag, or copy the image to your registry"],
  [/toomanyrequests|too many requests/i, 'the registry limits the rate of pulls', 'Pull with credentials, or from a mirror'],
  [/unauthorized|denied|forbidden/i, 'the registry refuses the node', 'Renew the pull secret, or the right of the node to pull'],
  [/x509/, "the node does not trust the registry's certificate", "Give the container runtime the registry's CA, and check the node's clock"],
  [/no space left/i, "the node's disk is full", "Free space on the container runtime's disk"],
  [/ErrImageNeverPull/, 'the image is not on the node, and its pull policy is Never', 'Load the image on the node'],
];

// biome-ignore format: a table
const CRASH_SIGNS: Sign[] = [
  [/OOMKilled/, 'it ran out of memory', "Raise the container's memory limit where the pod is installed from, or free memory on the node"],
  [/Evicted/, 'the kubelet evicted it, because the node is short of disk, memory or process ids', 'Free what the conditions of the node name'],
  [/CreateContainerConfigError/, 'a ConfigMap or a Secret that it needs is missing, or lacks a key', "Restore the object that the pod's events name"],
  [/exec format error/i, 'its image is built for another processor', "Use an image for the node's architecture"],
  [/ipset.*(incompatible|revision)/i, 'its ipset program is older than the one that made the sets on the node', 'Move to a version with a newer ipset'],
  [/br_netfilter|bridge-nf-call/, 'the kernel module br_netfilter is not loaded', 'Run `modprobe br_netfilter` on the node, and list it in /etc/modules-load.d'],
  [/modprobe|module \S+ not found|insmod|table does not exist|missing kernel module|(operation|protocol) not supported/i, 'the kernel lacks a module that it needs', "Install and load the running kernel's extra modules, or boot the kernel that worked"],
  [/pod ?cidr not (assigned|available)/i, 'the node has no podCIDR', 'Give the controller manager --allocate-node-cidrs and --cluster-cidr'],
  [/address already in use/i, 'another program holds its port', 'Find the program with `ss -lntup`, and move one of the two'],
  [/too many open files/i, 'the node has run out of inotify instances or file descriptors', 'Raise fs.inotify.max_user_instances on the node'],
  [/is forbidden|unauthorized/i, 'the API server refuses its service account', "Apply the RBAC rules of this version, and check the node's clock"],
  [/x509/, 'it does not accept a certificate', "Check the node's clock, and the certificate's names and dates"],
  [/:6?443\b.*(timeout|refused|no route|unreachable)/i, 'it cannot reach the API server', "Restore the node's way to the address in the message"],
  [/Corefile:\d+|error during parsing|unknown (flag|directive)|flag provided but not defined/i, 'this version does not accept its configuration', 'Correct the setting that the message names'],
];

/** What an exit code says alone. 128 plus a number is death by that signal. */
const EXIT_CODES = new Map([
  [126, 'its command cannot be run'],
  [127, 'its command is not in the image'],
  [132, 'it uses an instruction that this processor lacks'],
  [137, 'it is killed from outside, as after a failed liveness probe'],
  [139, 'it crashes with a segmentation fault'],
  [143, 'it is told to stop, as after a failed liveness probe'],
]);

function reasonBy(signs: readonly Sign[], words: string): Reason | undefined {
  const sign = signs.find(([pattern]) => pattern.test(words));
  return sign && { text: sign[1], cure: sign[2] };
}

function pullReason(view: ClusterView, node: NodeView | undefined, words: string): Reason {
  const told = reasonBy(PULL_SIGNS, words);
  if (told) return told;
  const resolvers = node ? clusterOnlyResolvers(view, node) : [];
  if (resolvers.length > 0 && !/dial tcp [\d[]/.test(words)) {
    return {
      text: `it cannot pull its image, because the host resolves names only through the cluster's DNS (${listOf(resolvers)}), which the host cannot use until this pod runs`,
      steps: (nodes) => resolveOutsideCluster(view, nodes),
    };
  }
  return /lookup |dial tcp|timeout/.test(words)
    ? { text: 'the node cannot resolve or reach the registry', cure: "Mend the node's resolver, proxy or way out" }
    : { text: 'it cannot pull its image', cure: "Mend what the pod's events say of the pull" };
}

const badVersionsByNode = memoize((view: ClusterView) => groupBy(badVersionsIn(view), ({ node }) => node.name));

/** The runner adds the version's sources and its cure to the finding. */
function versionReason(view: ClusterView, rule: string, node: string): Reason | undefined {
  const bad = badVersionsByNode(view)
    .get(node)
    ?.find(({ entry }) => entry.showsAs.includes(rule));
  return bad && { text: `a known fault of ${bad.entry.component} ${bad.version}, in which ${bad.entry.symptom}` };
}

const workingPods = memoize((pods: readonly KubePod[]) =>
  groupBy(
    pods.filter((pod) => pod.status === 'Running' && !troubleOf(pod)),
    familyOfPod,
  ),
);

function familyOfPod({ namespace, name, owner }: KubePod): string {
  return `${namespace}/${owner?.name ?? name.replace(/-[^-]+$/, '')}`;
}

/** Enough working pods to tell what they have in common. */
const MOST_COMPARED = 50;

/** What sets a crashing pod, or its node, apart from those where the same workload runs. */
function differenceReason(view: ClusterView, pod: KubePod): Reason | undefined {
  const working = (workingPods(view.entries('pods') ?? []).get(familyOfPod(pod)) ?? []).slice(0, MOST_COMPARED);
  const differs = (read: (one: KubePod) => string | undefined): string | undefined => {
    const [own, others] = [read(pod), distinct(working.map(read))];
    return own && others.length > 0 && !others.includes(own) ? `${own}, and works with ${listOf(others)}` : undefined;
  };
  const hasBridgeModule = ({ node }: KubePod): string | undefined => {
    const host = view.node(node);
    return host?.has('sysctls') ? `${host.sysctl('net.bridge.bridge-nf-call-iptables') === '1'}` : undefined;
  };
  if (hasBridgeModule(pod) === 'false' && differs(hasBridgeModule)) {
    const text = 'the kernel module br_netfilter is off or not loaded there, unlike on the nodes where it runs';
    return { text, cure: reasonBy(CRASH_SIGNS, 'br_netfilter')?.cure };
  }
  const image = differs(({ containers }) => containers?.map((container) => container.image).join(' and '));
  if (image) return { text: `its version: it fails with ${image}`, cure: 'Go back to the image that works' };
  const kernel = differs(({ node }) => view.node(node)?.kube?.versions.kernel);
  const cure = "Install the kernel's extra modules, or boot the kernel that works";
  return kernel ? { text: `the kernel, or a module that it lacks: the pod fails with ${kernel}`, cure } : undefined;
}

/** What the kubelet saw comes first, then what is known of the version, then what can be inferred. */
function reasonOf(view: ClusterView, rule: string, pod: KubePod): Reason | undefined {
  const { reason = '', message = '', exitCode = 0 } = pod.failure ?? {};
  const words = `${pod.status} ${reason} ${message}`;
  if (CANNOT_PULL.test(words)) return pullReason(view, view.node(pod.node), words);
  const byCode = EXIT_CODES.get(exitCode);
  return (
    reasonBy(CRASH_SIGNS, words) ??
    versionReason(view, rule, pod.node ?? '') ??
    differenceReason(view, pod) ??
    (byCode ? { text: byCode } : undefined)
  );
}

export interface WhyDown {
  /** A sentence for the summary, with a space before it. Empty unless one reason holds for all the pods. */
  headline: string;
  evidence: Evidence[];
  fix: FixStep[];
}

/** `rule` is the id of the rule that asks, by which known-bad versions are listed. */
export function whyDown(view: ClusterView, rule: string, pods: readonly (KubePod | undefined)[]): WhyDown {
  const found = pods.flatMap((pod) => {
    const reason = pod && troubleOf(pod) === 'crashing' ? reasonOf(view, rule, pod) : undefined;
    return pod && reason ? [{ pod, reason }] : [];
  });
  const groups = [...groupBy(found, ({ reason }) => reason.text)].map(([text, same]) => ({
    ...same[0]?.reason,
    text,
    nodes: distinct(same.map(({ pod }) => pod.node)),
  }));
  const isOneReason = groups.length === 1 && found.length === pods.length;
  const where = (nodes: string[]): string => (nodes.length > 0 ? ` on ${listOf(nodes)}` : '');
  return {
    headline: isOneReason ? ` The likeliest reason: ${groups[0]?.text}.` : '',
    evidence: isOneReason
      ? []
      : groups.map(({ text, nodes }) => ({ text: `The likeliest reason${where(nodes)}: ${text}.` })),
    fix: groups.flatMap(({ cure, steps, nodes }) => {
      if (!cure) return steps?.(nodes) ?? [];
      const title = `If the log or the events bear the reason out${where(nodes)}: ${cure}`;
      return [
        elsewhere({
          purpose: 'lasting',
          title,
          disruption: 'That of the change. The pod is down already.',
          verify: 'The pod becomes ready.',
        }),
      ];
    }),
  };
}
