// Where support tools keep the output of each command. Each layout follows the tool's own source.

interface Collector {
  name: string;
  /** A path that only this tool writes. What stands before it is the root of one machine's report. */
  mark: RegExp;
  /** Paths below the root, each with the command that made it. The command may refer to the path's groups. */
  files: [path: string, command: string][];
  /** What the tool puts in a file's name for each blank of the command. */
  blank?: string;
}

const CNI_FILE = String.raw`([^/]+\.(?:conf|conflist|json))`;

/** Its groups go into the command as they are, blanks or not: `cilium_vxlan` is one word. */
const VERBATIM = /^(?:ethtool|cat) /;

const COLLECTORS: Collector[] = [
  {
    name: 'an sos report',
    mark: /sos_commands\//,
    blank: '_',
    files: [
      ['sos_commands/(?:host|general)/hostname', 'hostname'],
      ['sos_commands/networking/(ip_(?:-d_address|address|-s_-d_link|-s_-s_neigh_show))', '$1'],
      ['sos_commands/networking/(ip_(?:-[46]_)?(?:route_show_table_all|rule|rule_list))', '$1'],
      ['sos_commands/networking/(bridge_(?:-._)*fdb_show)', '$1'],
      ['sos_commands/networking/ethtool_(-[ik])_(.+)', 'ethtool $1 $2'],
      ['sos_commands/(?:networking|firewall_tables)/(ip6?tables(?:-save|_-t_[a-z]+_-nvL|_-vnxL))', '$1'],
      ['sos_commands/(?:networking|firewall_tables|nftables)/nft_(?:-a_)?list_ruleset', 'nft list ruleset'],
      ['sos_commands/kernel/sysctl_-a', 'sysctl -a'],
      ['sos_commands/kubernetes/(?:.+/)?(kubectl_(?:.+_)?get_(?:.+_)?(?:nodes|pods|services)(?:_-.+)?)', '$1'],
      [String.raw`(etc/resolv\.conf|run/flannel/subnet\.env|etc/cni/net\.d/${CNI_FILE})`, 'cat /$1'],
    ],
  },
  {
    name: "the EKS log collector's report",
    mark: /networking\/ip(?:rule|route)\.txt$/,
    files: [
      ['kernel/uname.txt', 'uname -a'],
      ['networking/(ifconfig|ip6?tables-save).txt', '$1'],
      ['networking/ip(rule|route).txt', 'ip $1'],
      ['networking/ip6(rule|route).txt', 'ip -6 $1'],
      ['networking/resolv.conf', 'cat /etc/resolv.conf'],
      ['sysctls/sysctl_all.txt', 'sysctl -a'],
      [String.raw`cni/([^/]+\.(?:conf|conflist))`, 'cat /etc/cni/net.d/$1'],
    ],
  },
  {
    name: "the Rancher log collector's report",
    mark: /(?:systeminfo\/hostname|networking\/(?:ipaddrshow|iptablessave))$/,
    files: [
      ['systeminfo/hostname', 'hostname'],
      ['systeminfo/sysctla', 'sysctl -a'],
      ['systeminfo/etcresolvconf', 'cat /etc/resolv.conf'],
      ['networking/(ip6?tables)save', '$1-save'],
      ['networking/nft_ruleset', 'nft list ruleset'],
      ['networking/ipvsadm', 'ipvsadm -ln'],
      ['networking/ip(addr|link|route|rule|neighbour)(?:show)?', 'ip $1'],
      ['networking/ipv6(rule)', 'ip -6 $1'],
      ['networking/ethtool', 'cat ethtool'],
      [`networking/cni/${CNI_FILE}`, 'cat /etc/cni/net.d/$1'],
      [String.raw`\w+/kubectl/(?:nodes|nodes\.json|nodesdescribe|pods|services)`, 'kubectl get all'],
    ],
  },
  {
    name: "Cilium's report of a node",
    mark: /cmd\/(?:ip-a|ip--4-r|hostname)\.md$/,
    files: [
      ['cmd/(hostname).md', '$1'],
      ['cmd/ip-(a|rule).md', 'ip $1'],
      ['cmd/ip-(-[46])-(r|rule).md', 'ip $1 $2'],
      ['cmd/ip--4-n.md', 'ip neigh'],
      ['cmd/ip--d--s-l.md', 'ip -d link'],
      ['cmd/sysctl--a.md', 'sysctl -a'],
      ['cmd/(ip6?tables(?:-legacy)?-save)--c.md', '$1'],
      ['cmd/ethtool-(-[ik])-(.+).md', 'ethtool $1 $2'],
      ['cmd/cat--etc-resolv.conf.md', 'cat /etc/resolv.conf'],
      ['cmd/cilium(?:-dbg)?-status---verbose.md', 'cilium-dbg status'],
      ['cmd/cilium(?:-dbg)?-bpf-(ipcache|tunnel|metrics)-list.md', 'cilium-dbg bpf $1 list'],
    ],
  },
  {
    name: "Cilium's sysdump",
    mark: /(?:k8s-nodes|k8s-pods|cilium-configmap)-\d{8}-\d{6}\.yaml$/,
    files: [
      [
        String.raw`k8s-(?:nodes|pods|services|endpointslices|namespaces|events|networkpolicies)-[\d-]+\.yaml`,
        'kubectl get all',
      ],
      [
        String.raw`cilium(?:-configmap|-daemonset|nodes|(?:clusterwide)?networkpolicies)-[\d-]+\.yaml`,
        'kubectl get all',
      ],
    ],
  },
];

const COMPILED = COLLECTORS.map(({ name, mark, files, blank }) => ({
  name,
  blank,
  root: new RegExp(`^(|.*?/)${mark.source}`),
  anyFile: new RegExp(`(?:^|/)(?:${files.map(([path]) => path).join('|')})$`),
  files: files.map(([path, command]) => ({ path: new RegExp(`^(?:${path})$`), command })),
}));

/** Longer than any path that these tools write. The patterns above are not meant for more. */
const LONGEST_PATH = 1024;

const BULK =
  /(?:^|\/)(?:sos_\w+|proc|sys|usr|boot|var\/(?:log|lib)|var_log|journald|(?:pod|container|system)logs|cmd\/state)\/|(?:^|\/)(?:logs|gops|hubble)-[^/]+$|\.(?:png|jpe?g|gif|svg|pdf|html|o|so|pcap)$/i;

/** Logs and the like, which make up most of a report. They are neither kept in memory nor read. */
export function isBulk(path: string): boolean {
  if (path.length > LONGEST_PATH) return true;
  const isOfCapture = /(?:^|\/)(?:cluster|nodes\/[^/]+)\/[^/]+$/.test(path) && !path.includes('sos_');
  return BULK.test(path) && !isOfCapture && !COMPILED.some(({ anyFile }) => anyFile.test(path));
}

export interface Report {
  /** Empty, or with a slash at its end. */
  root: string;
  name: string;
  /** The command whose output lies at a path below the root, if podpath reads it. */
  commandOf(path: string): string | undefined;
}

/** The report that a path is the mark of. */
export function reportMarkedBy(marked: string): Report | undefined {
  if (marked.length > LONGEST_PATH) return undefined;
  for (const { name, root: pattern, files, blank } of COMPILED) {
    const root = pattern.exec(marked)?.[1];
    if (root === undefined) continue;
    const commandOf = (path: string): string | undefined => {
      const file = files.find((known) => known.path.test(path));
      const command = file && path.replace(file.path, file.command);
      return blank && command && !VERBATIM.test(command) ? command.replaceAll(blank, ' ') : command;
    };
    return { root, name, commandOf };
  }
  return undefined;
}
