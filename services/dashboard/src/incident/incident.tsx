import type { Incident, IncidentDetail } from '@podpath/api/types';
import { UserCheck } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link, useParams } from 'react-router';
import { request, url, withQuery } from '../api/client.ts';
import { useGet, usePermissions } from '../api/queries.ts';
import { Confidence, Evidence, Fix, RuleLink } from '../finding/parts.tsx';
import { useUrlState } from '../lib/url-state.ts';
import { duration, moment, someOf } from '../lib/words.ts';
import { describePath } from '../path/describe.ts';
import { PacketPath } from '../path/packet-path.tsx';
import { ActionButton } from '../ui/action-button.tsx';
import { Badge } from '../ui/badge.tsx';
import { Select } from '../ui/form.tsx';
import { Card, PageHead, Prose, useTitle } from '../ui/layout.tsx';
import { AllNames } from '../ui/names.tsx';
import { Loaded } from '../ui/states.tsx';
import { When } from '../ui/time.tsx';
import { Blame } from './blame.tsx';
import { Figures, useTroubledProbes, worstPaths } from './figures.tsx';
import { History } from './history.tsx';
import { Recurrence } from './recurrence.tsx';
import { SilenceButton } from './silence-form.tsx';
import { StatusBadge } from './status-badge.tsx';

/** Once it is over, the present would show a healthy cluster. */
function momentOf({ status, findingAt }: IncidentDetail): string | undefined {
  return status === 'resolved' ? findingAt : undefined;
}

function Actions({ incident }: { incident: Incident }): ReactNode {
  const path = url`/v1/incidents/${incident.id}/acknowledge`;
  const isAcknowledged = incident.acknowledgedAt !== null;
  return (
    <div className="row">
      <ActionButton
        className={isAcknowledged ? undefined : 'primary'}
        act={() => request(isAcknowledged ? 'DELETE' : 'POST', path)}
      >
        <UserCheck /> {isAcknowledged ? 'Unacknowledge' : 'Acknowledge'}
      </ActionButton>
      <SilenceButton cluster={incident.cluster} finding={incident.finding} />
    </div>
  );
}

function Fact({ name, children }: { name: string; children: ReactNode }): ReactNode {
  return (
    <div>
      <dt>{name}</dt>
      <dd>{children}</dd>
    </div>
  );
}

function Head({ incident }: { incident: IncidentDetail }): ReactNode {
  const { cluster, finding, openedAt, resolvedAt, acknowledgedAt, acknowledgedBy, silenced } = incident;
  useTitle(`${cluster.name}: ${finding.rule}`);
  const { respond } = usePermissions();
  return (
    <div className="incident-head">
      <div className="row">
        <StatusBadge incident={incident} />
        <Confidence finding={finding} />
        {acknowledgedAt && <Badge state="acknowledged" />}
        {silenced && <Badge state="silenced" />}
        <RuleLink finding={finding} />
      </div>
      <h1>
        <Prose text={finding.summary} />
      </h1>
      <dl className="facts">
        <Fact name="Cluster">
          <Link to={withQuery(url`/clusters/${cluster.name}`, { at: momentOf(incident) })}>{cluster.name}</Link>
        </Fact>
        {finding.nodes.length > 0 && <Fact name="At fault">{someOf(finding.nodes)}</Fact>}
        <Fact name="Opened">
          <When time={openedAt} />
        </Fact>
        {resolvedAt && <Fact name="Lasted">{duration(Date.parse(resolvedAt) - Date.parse(openedAt))}</Fact>}
        {acknowledgedAt && (
          <Fact name="Acknowledged">
            <When time={acknowledgedAt} />
            {acknowledgedBy?.name && ` by ${acknowledgedBy.name}`}
          </Fact>
        )}
        {silenced && (
          <Fact name="Silenced until">
            <Link to="/silences">{moment(silenced.until)}</Link>
          </Fact>
        )}
        <Fact name="Impact">{finding.impact.summary}</Fact>
      </dl>
      {respond && !resolvedAt && <Actions incident={incident} />}
    </div>
  );
}

function PathCard({ incident }: { incident: IncidentDetail }): ReactNode {
  const state = useUrlState();
  const { rule, impact, nodes } = incident.finding;
  const troubled = useTroubledProbes(incident, momentOf(incident));
  const paths = impact.examples.length > 0 ? impact.examples : worstPaths(troubled);
  const path = paths.find((candidate) => describePath(candidate) === state.get('path')) ?? paths[0];
  if (!path) return null;
  const picker = (
    <Select
      inline
      label={impact.examples.length > 0 ? 'Failing path' : 'Path'}
      value={describePath(path)}
      options={[...new Set(paths.map(describePath))].map((text) => [text, text])}
      onChange={(event) => state.set({ path: event.target.value })}
    />
  );
  return (
    <>
      <Card title="The packet's path" tools={picker}>
        <PacketPath
          cluster={incident.cluster.id}
          path={path}
          at={momentOf(incident)}
          version={`${rule} ${nodes} ${impact.failingPaths}`}
        />
      </Card>
      <Figures probes={troubled} />
    </>
  );
}

export function IncidentPage(): ReactNode {
  const { id = '' } = useParams();
  const query = useGet<IncidentDetail>(url`/v1/incidents/${id}`);
  return (
    <>
      {query.isLoadingError && <PageHead title="Incident" />}
      <Loaded query={query}>
        {(incident) => (
          <>
            <Recurrence incident={incident} />
            <Head incident={incident} />
            <AllNames names={incident.finding.nodes} what="nodes at fault" />
            <PathCard incident={incident} />
            <div className="columns">
              <Card title="The fix">
                <Fix finding={incident.finding} />
              </Card>
              <div className="stack roomy">
                <Blame incident={incident} />
                <Card title="Evidence">
                  <Evidence finding={incident.finding} />
                  <AllNames names={incident.finding.impact.nodes} what="affected nodes" />
                </Card>
              </div>
            </div>
            <History key={incident.id} incident={incident} />
          </>
        )}
      </Loaded>
    </>
  );
}
