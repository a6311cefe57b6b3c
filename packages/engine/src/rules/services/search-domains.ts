// Pods inherit their node's search domains. With `ndots:5` they try an outside name under each of those first, so a
// domain that answers for every name, or fails to answer, spoils the look-up.
import { elsewhere, NO_DISRUPTION, sh } from '../../fixes/index.ts';
import { type ClusterView, distinct, listOf, type NodeView, type Probe } from '../../view/index.ts';
import type { Case, Description, Some, Suspect } from '../rule.ts';
import { caseOf, evidenceOf, namesOf, whereOf } from '../suspects.ts';

interface Searching extends Suspect {
  domains: string[];
}

/** No public server answers under these, and the clouds' own resolvers refuse unknown names at once. */
const PRIVATE_DOMAIN =
  /(^|\.)(internal|local|localdomain|lan|home|arpa|invalid|test|cloudapp\.net|oraclevcn\.com)\.?$/i;

function inheritedDomains(node: NodeView | undefined): string[] {
  const search = (node?.entries('podResolver') ?? node?.entries('resolver'))?.[0]?.search ?? [];
  const clusterDomain = search.find((domain) => domain.startsWith('svc.'))?.slice('svc.'.length);
  const isClusters = (domain: string): boolean => clusterDomain !== undefined && domain.endsWith(clusterDomain);
  return search.filter((domain) => domain.includes('.', 1) && !isClusters(domain) && !PRIVATE_DOMAIN.test(domain));
}

function describe(suspects: Some<Searching>): Description {
  const domains = distinct(suspects.flatMap((suspect) => suspect.domains));
  const works = 'Cluster names resolve there, and its pods reach the outside by address.';
  return {
    confidence: 'possible',
    toConfirm: 'In a pod, look up an outside name with a dot at its end, which skips the search list: it resolves.',
    summary: `Outside names do not resolve on ${whereOf(suspects)}, perhaps because pods try them under the search domain ${listOf(domains)} first.`,
    evidence: [...evidenceOf(suspects), { text: works }],
    fix: [
      elsewhere(
        {
          purpose: 'investigate',
          title: 'In a pod, look up a name alone and under the search domain',
          disruption: NO_DISRUPTION,
          verify:
            'The first resolves, and the second gives anything but NXDOMAIN. If the first fails too, the upstream resolver is at fault instead.',
        },
        ['nslookup kubernetes.io.', ...domains.map((domain) => sh`nslookup ${`kubernetes.io.${domain}.`}`)],
      ),
      elsewhere({
        purpose: 'lasting',
        title: `Take ${listOf(domains)} out of the DHCP lease or network settings of ${listOf(namesOf(suspects))}, or give the kubelet a resolvConf without it. Try one node first`,
        disruption: 'Short names in that domain stop resolving. Only new pods get the new list.',
      }),
    ],
  };
}

/** A reporter asks for the absolute name, so only a look-up that a person made can fail in this way. */
export function searchDomainCases(view: ClusterView, outsideFailures: readonly Probe[]): Case[] {
  if (!view.state.probedByHand) return [];
  const suspects = outsideFailures.flatMap((probe): Searching[] => {
    const { from } = probe;
    const domains = inheritedDomains(view.node(from));
    const hasWayOut = view.probes.passes({ kind: 'egress', from }) && view.probes.passes({ kind: 'dns', from });
    const text = `The resolv.conf that pods on ${from} get has the search domain ${listOf(domains)}. With ndots:5, it is tried before the name itself.`;
    return hasWayOut && domains.length > 0 ? [{ node: from, text, domains, explains: [probe] }] : [];
  });
  // A node without such a domain fails too, so the domain is not the reason.
  return suspects.length === outsideFailures.length ? caseOf(suspects, describe) : [];
}
