<script setup lang="ts">
import AppButton from '@shared/AppButton.vue'
import { KeyRound, Plus, Users } from 'lucide-vue-next'
import { ref } from 'vue'
import { api, type Shapes } from '../../api'
import { useLoad } from '../../load'
import { attempt } from '../../notices'
import { t } from '../../text'
import EmptyState from '../../ui/EmptyState.vue'
import LoadState from '../../ui/LoadState.vue'
import PageShell from '../../ui/PageShell.vue'
import StatusBadge from '../../ui/StatusBadge.vue'
import TextDialog from '../../ui/TextDialog.vue'
import PairingRow from './PairingRow.vue'
import PersonRow from './PersonRow.vue'

const adding = ref(false)
const everyone = useLoad(async () => ({ ...(await api('get', '/api/people')), ...(await api('get', '/api/grants')) }), { everyMs: 3000 })

const change = (who: string, body: Partial<Shapes['PersonChange']>) => api('post', '/api/people/{who}', { who }, body).finally(everyone.reload)
const revoke = ({ person, permission }: Shapes['GrantList']['grants'][number]) => attempt(() => api('delete', '/api/grants', { person, permission }).finally(everyone.reload))
</script>

<template>
  <PageShell :title="t('people.title')" :about="t('people.about')">
    <template #actions><AppButton small :icon="Plus" @click="adding = true">{{ t('people.add') }}</AppButton></template>
    <LoadState v-slot="{ data }" :load="everyone">
      <template v-if="data.pairings.length">
        <h2 class="heading">{{ t('people.requests') }}</h2>
        <ul class="rows"><PairingRow v-for="pairing in data.pairings" :key="pairing.identity" :pairing @changed="everyone.reload" /></ul>
      </template>
      <h2 class="heading">{{ t('people.known') }}</h2>
      <ul v-if="data.people.length" class="rows"><PersonRow v-for="person in data.people" :key="person.identity" :person :change="(body) => change(person.identity, body)" /></ul>
      <EmptyState v-else :icon="Users" :title="t('people.none')" :text="t('people.noneText')" />
      <h2 class="heading">{{ t('people.grants') }}</h2>
      <ul v-if="data.grants.length" class="rows">
        <li v-for="grant in data.grants" :key="Object.values(grant).join()" class="row">
          <span class="font-mono text-[13px] wrap-anywhere">{{ grant.permission }}</span>
          <StatusBadge :title="grant.session">{{ t(grant.session ? 'people.oneChat' : 'people.always') }}</StatusBadge>
          <span class="hint mr-auto">{{ grant.person === 'owner' ? t('people.roles.owner') : grant.person }}</span>
          <AppButton small @click="revoke(grant)">{{ t('people.revoke') }}</AppButton>
        </li>
      </ul>
      <EmptyState v-else :icon="KeyRound" :title="t('people.noGrants')" :text="t('people.noGrantsText')" />
    </LoadState>
    <TextDialog v-if="adding" :title="t('people.add')" text="" :hint="t('people.addHint')" :save="(who) => change(who, { role: 'member' })" @close="adding = false" />
  </PageShell>
</template>
