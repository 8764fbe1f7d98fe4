<script setup lang="ts">
import { Plus, Radio } from 'lucide-vue-next'
import { computed, ref } from 'vue'
import { api } from '../../api'
import { useLoad } from '../../load'
import { t, tOr } from '../../text'
import EmptyState from '../../ui/EmptyState.vue'
import LoadState from '../../ui/LoadState.vue'
import PageShell from '../../ui/PageShell.vue'
import ChannelForm from './ChannelForm.vue'
import ChannelRow from './ChannelRow.vue'
import FailedDeliveries from './FailedDeliveries.vue'
import OwnerPairing from './OwnerPairing.vue'

const channels = useLoad(async () => (await api('get', '/api/channels')).channels.map((one) => ({ ...one, title: tOr(`channels.names.${one.name}`, one.title) })), { everyMs: 2000 })
const added = computed(() => channels.data?.filter((one) => one.values) ?? [])
const others = computed(() => channels.data?.filter((one) => !one.values) ?? [])
const open = ref<{ name: string; step: 'form' | 'pair' }>()
const current = computed(() => channels.data?.find(({ name }) => name === open.value?.name))

async function saved() {
  await channels.reload()
  open.value = current.value && !current.value.owners.length ? { name: current.value.name, step: 'pair' } : undefined
}
</script>

<template>
  <PageShell :title="t('channels.title')" :about="t('channels.about')">
    <LoadState :load="channels">
      <ul v-if="added.length" class="rows">
        <ChannelRow v-for="channel in added" :key="channel.name" :channel @open="open = { name: channel.name, step: $event }" @changed="channels.reload" />
      </ul>
      <EmptyState v-else :icon="Radio" :title="t('channels.none')" :text="t('channels.noneText')" />
      <FailedDeliveries :quiet="!added.length" />
      <template v-if="others.length">
        <h2 class="heading">{{ t('channels.add') }}</h2>
        <div class="grid grid-cols-2 gap-2 md:grid-cols-3">
          <button v-for="{ name, title } in others" :key="name" class="card flex items-center justify-between gap-2 px-4 py-3 text-left text-sm font-medium transition hover:border-accent" @click="open = { name, step: 'form' }">
            {{ title }}<Plus :size="16" class="shrink-0 text-muted" />
          </button>
        </div>
      </template>
    </LoadState>
    <ChannelForm v-if="current && open?.step === 'form'" :channel="current" @saved="saved" @close="open = undefined" />
    <OwnerPairing v-if="current && open?.step === 'pair'" :channel="current" @close="open = undefined" />
  </PageShell>
</template>
