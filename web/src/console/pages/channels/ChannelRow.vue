<script setup lang="ts">
import AppButton from '@shared/AppButton.vue'
import { MessageCircle, Settings2 } from 'lucide-vue-next'
import { computed } from 'vue'
import { api, type Shapes } from '../../api'
import { relative } from '../../format'
import { attempt } from '../../notices'
import { t } from '../../text'
import IconTile from '../../ui/IconTile.vue'
import RemoveButton from '../../ui/RemoveButton.vue'
import StatusBadge from '../../ui/StatusBadge.vue'
import ToggleSwitch from '../../ui/ToggleSwitch.vue'

// Only a live connection is green: a webhook that is listened for proves nothing.
const TONES = { connected: 'good', listening: 'plain', connecting: 'warn', down: 'bad', refused: 'bad', stopped: 'plain' } as const

const { channel } = defineProps<{ channel: Shapes['ChannelInfo'] }>()
const emit = defineEmits<{ open: [step: 'form' | 'pair']; changed: [] }>()
const { name } = channel
const state = computed(() => channel.status?.state ?? 'stopped')
const act = (work: Promise<unknown>) => attempt(() => work).then(() => emit('changed'))

const facts = computed(() => {
  const { received_at, alive_at, waiting } = channel.status ?? {}
  return [
    received_at ? t('channels.received', { gap: relative(received_at) }) : t('channels.neverReceived'),
    alive_at && t('channels.alive', { gap: relative(alive_at) }),
    waiting && t('channels.waiting', { n: waiting }),
  ].filter(Boolean)
})
</script>

<template>
  <li class="row">
    <IconTile :icon="MessageCircle" :muted="state === 'stopped'" />
    <div class="min-w-52 flex-1">
      <p class="text-sm font-medium">{{ channel.title }} <StatusBadge :tone="TONES[state]">{{ t(`channels.states.${state}`) }}</StatusBadge></p>
      <p class="hint">{{ facts.join(' · ') }}</p>
      <p v-if="channel.status?.error" class="text-[13px] wrap-anywhere text-accent-ink">{{ channel.status.error }}</p>
      <p v-else-if="channel.status?.last_error" class="hint wrap-anywhere">{{ t('channels.lastError', { error: channel.status.last_error }) }}</p>
      <p v-for="{ reason, detail, count, at } in channel.status?.skipped" :key="reason" class="mt-1.5 text-[13px] wrap-anywhere">
        <StatusBadge tone="warn">{{ t('channels.skipped', { n: count, gap: relative(at) }) }}</StatusBadge> {{ reason }}
        <span class="hint block">{{ detail }}</span>
      </p>
    </div>
    <div class="ml-auto flex items-center gap-1.5">
      <AppButton v-if="!channel.owners.length" small @click="$emit('open', 'pair')">{{ t('channels.pair') }}</AppButton>
      <ToggleSwitch :on="channel.values?.enabled !== false" :label="channel.title" @flip="act(api('put', '/api/channels/{name}', { name }, { values: { enabled: $event } }))" />
      <AppButton look="quiet" small :icon="Settings2" :label="`${t('settings.title')}: ${channel.title}`" @click="$emit('open', 'form')" />
      <RemoveButton :name="channel.title" @remove="act(api('delete', '/api/channels/{name}', { name }))" />
    </div>
  </li>
</template>
