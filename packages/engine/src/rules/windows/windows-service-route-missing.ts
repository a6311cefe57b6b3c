import type { HnsEndpoint } from '@podpath/snapshot/wire';
import { cniOf, inRuntimeOrder, mainPlugin } from '../../cni/index.ts';
import { elsewhere } from '../../fixes/index.ts';
import {
  asRanges,
  asText,
  type ClusterView,
  contains,
  distinct,
  field,
  listOf,
  type NodeView,
} from '../../view/index.ts';
import { recreatePods } from '../daemons.ts';
import type { Rule, Suspect } from '../rule.ts';
import { caseOf, namesOf, whereOf } from '../suspects.ts';
import { losesEveryService, podEndpoints, RECREATE_PODS, type ServiceLoss, serviceLosses } from './services.ts';

type Policies = Pick<HnsEndpoint, 'natExceptions' | 'routes'>;

interface Gap extends Suspect {
  /** What to add to the CNI file. */
  entries: string[];
  file: string;
  hasEndpoints: boolean;
}

interface Config extends Policies {
  file: string;
  /** `sdnoverlay` and Calico nest each policy's fields under `Settings`. */
  isNested: boolean;
}

function configOf(node: NodeView): Config | undefined {
  const [file] = inRuntimeOrder(node.entries('cniFiles') ?? []);
  if (!file) return undefined;
  const plugin = field(mainPlugin(file), 'delegate') ?? mainPlugin(file);
  const values = [field(plugin, 'policies'), field(plugin, 'AdditionalArgs')]
    .flat()
    .map((entry) => field(entry, 'Value'));
  const settingsOf = (type: RegExp): unknown[] =>
    values
      .filter((value) => type.test(asText(field(value, 'Type')) ?? ''))
      .map((value) => field(value, 'Settings') ?? value);
  return {
    file: file.name,
    isNested: values.some((value) => field(value, 'Settings')),
    natExceptions: settingsOf(/^OutBoundNAT$/i).map((nat) =>
      asRanges(field(nat, 'ExceptionList') ?? field(nat, 'Exceptions')),
    ),
    routes: settingsOf(/^(SDN)?ROUTE$/i).map((route) => ({
      prefix: asText(field(route, 'DestinationPrefix')) ?? '',
      encapsulated: field(route, 'NeedEncap') === true,
    })),
  };
}

function routeEntry(range: string, isNested: boolean): string {
  const route = { DestinationPrefix: range, NeedEncap: true };
  const value = isNested ? { Type: 'SDNRoute', Settings: route } : { Type: 'ROUTE', ...route };
  return JSON.stringify({ Name: 'EndpointPolicy', Value: value });
}

const rangesIn = ({ natExceptions, routes }: Policies): string[] => [
  ...natExceptions.flat(),
  ...routes.map(({ prefix }) => prefix),
];

function gapOn(view: ClusterView, { node, probes, addresses: [address] }: ServiceLoss): Gap[] {
  const config = configOf(node);
  const endpoints = podEndpoints(node);
  const hasEndpoints = endpoints.length > 0;
  const sources: Policies[] = hasEndpoints ? endpoints : distinct([config]);
  if (!address || sources.length === 0) return [];
  const covers = (range: string): boolean => contains(range, address);
  // The host's own endpoints have no policies, so one endpoint that has them is enough.
  const lacksRoute = !sources
    .flatMap(({ routes }) => routes)
    .some(({ prefix, encapsulated }) => encapsulated && covers(prefix));
  const exceptions = sources.flatMap(({ natExceptions }) => natExceptions);
  const lacksException = exceptions.length > 0 && !exceptions.flat().some(covers);
  const range =
    [...cniOf(view).serviceRanges, ...distinct([config, ...sources]).flatMap(rangesIn)].find(covers) ?? 'SERVICE_RANGE';
  const flaws = [
    ...(lacksRoute
      ? [{ lack: 'no encapsulated route policy', entry: `the policy ${routeEntry(range, config?.isNested ?? false)}` }]
      : []),
    ...(lacksException
      ? [{ lack: 'no OutBoundNAT exception', entry: `${range} to the ExceptionList of OutBoundNAT` }]
      : []),
  ];
  if (flaws.length === 0) return [];
  const holder = hasEndpoints ? "the pods' HNS endpoints have" : `${config?.file} has`;
  const text = `On ${node.name}, ${holder} ${listOf(flaws.map(({ lack }) => lack))} for the service address ${address}.`;
  const entries = flaws.map(({ entry }) => entry);
  return [{ node: node.name, text, explains: probes, entries, file: config?.file ?? 'the CNI file', hasEndpoints }];
}

export const windowsServiceRouteMissing: Rule = {
  id: 'windows-service-route-missing',
  title: 'Windows pods have no policy for the service range',
  group: 'windows',
  firesWhen:
    'Pods on a Windows node reach no service, and their endpoints have no encapsulated route policy, or no NAT exception, for the service range.',
  lookAlikes: ["The host's own endpoints and remote ones, which have no policies."],
  remedy: "Add the entry that the finding gives to the node's CNI file, and recreate its pods.",
  needs: {},
  uses: { node: ['hnsEndpoints', 'cniFiles'] },
  causedByUpgradeOf: ['cni', 'runtime'],
  check({ view, unexplained }) {
    const losses = serviceLosses(view, unexplained).filter((loss) => losesEveryService(view, loss));
    return caseOf(
      losses.flatMap((loss) => gapOn(view, loss)),
      (gaps) => {
        const [{ file, entries }] = gaps;
        const title = `In ${file}, and in the ConfigMap that it is written from, add ${entries.join(', and ')}`;
        return {
          seenIn: { node: ['hnsEndpoints'] },
          toConfirm: !gaps.some(({ hasEndpoints }) => hasEndpoints) && "See a pod's policies in `Get-HnsEndpoint`.",
          summary: `Pods on ${whereOf(gaps)} lack an HNS policy for the service range, so their requests never meet a load balancer.`,
          fix: [
            elsewhere({ purpose: 'now', title, disruption: 'None until pods are recreated.' }),
            ...recreatePods('now', RECREATE_PODS, namesOf(gaps)),
          ],
        };
      },
    );
  },
};
