// `grep` and `--no-headers` take a kubectl table's header away. The rows of the kinds that matter still show their kind.

const AGE = String.raw`(?:\d+[smhdy]){1,3}`;
const POD = new RegExp(String.raw`^(\S+ )?\S+ \d+/\d+ [A-Z]\S+ \d+(?: \(\S+ ago\))? ${AGE}( \S+ \S+)?( \S+ \S+)?$`);
const NODE = new RegExp(String.raw`^\S+ (?:Ready|NotReady|Unknown)\S* \S+ ${AGE} v\d\S+( .+ \S+://\S+)?$`);
const SERVICE = new RegExp(
  String.raw`^(\S+ )?\S+ (?:ClusterIP|NodePort|LoadBalancer|ExternalName) \S+ \S+ \S+ ${AGE}( \S+)?$`,
);

/** Longer than any row that kubectl prints without labels. */
const LONGEST_ROW = 1000;

function joined(...parts: (string | undefined)[]): string {
  return parts.filter(Boolean).join('   ');
}

/** The header that kubectl prints above a row of nodes, pods or services. */
export function headerAbove(line: string): string | undefined {
  if (line.length > LONGEST_ROW || !/^\w/.test(line)) return undefined;
  const row = line.replace(/\s+/g, ' ');
  const pod = POD.exec(row);
  if (pod) {
    const [, namespace, wide, gates] = pod;
    const columns = 'NAME READY STATUS RESTARTS AGE';
    return joined(namespace && 'NAMESPACE', columns, wide && 'IP NODE', gates && 'NOMINATED NODE READINESS GATES');
  }
  const node = NODE.exec(row);
  if (node) {
    const wide = 'INTERNAL-IP EXTERNAL-IP OS-IMAGE KERNEL-VERSION CONTAINER-RUNTIME';
    return joined('NAME STATUS ROLES AGE VERSION', node[1] && wide);
  }
  const service = SERVICE.exec(row);
  if (!service) return undefined;
  return joined(service[1] && 'NAMESPACE', 'NAME TYPE CLUSTER-IP EXTERNAL-IP PORT(S) AGE', service[2] && 'SELECTOR');
}
