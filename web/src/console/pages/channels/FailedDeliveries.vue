<script setup lang="ts">
import AppButton from '@shared/AppButton.vue'
import { RotateCw, X } from 'lucide-vue-next'
import { api } from '../../api'
import { moment } from '../../format'
import { useLoad } from '../../load'
import { preview } from '../../markdown/parse'
import { attempt } from '../../notices'
import { chatPath } from '../../router'
import { t } from '../../text'
import LoadState from '../../ui/LoadState.vue'
import StatusBadge from '../../ui/StatusBadge.vue'

/** When `quiet`, an empty list is not worth a heading. */
defineProps<{ quiet: boolean }>()
const failed = useLoad(async () => (await api('get', '/api/deliveries')).deliveries, { everyMs: 2000 })
const act = (work: Promise<unknown>) => attempt(() => work.finally(failed.reload))
</script>

<template>
  <template v-if="!quiet || failed.data?.length">
    <h2 class="heading">{{ t('channels.failed') }}</h2>
    <LoadState v-slot="{ data }" :load="failed">
      <ul v-if="data.length" class="rows">
        <li v-for="one in data" :key="one.id" class="row">
          <div class="min-w-52 flex-1">
            <RouterLink :to="chatPath(one.session)" class="line-clamp-2 text-sm wrap-anywhere hover:underline">{{ preview(one.text) }}</RouterLink>
            <p class="hint">
              {{ one.channel }} · {{ one.chat }} · {{ moment(one.created_at) }}
              <StatusBadge v-if="one.maybe_sent" tone="warn">{{ t('channels.maybeSent') }}</StatusBadge>
              <StatusBadge v-if="one.parts_sent" tone="warn">{{ t('channels.partly', { sent: one.parts_sent, all: one.parts }) }}</StatusBadge>
            </p>
            <p class="text-[13px] wrap-anywhere text-accent-ink">{{ one.error }}</p>
          </div>
          <div class="ml-auto flex gap-1">
            <AppButton small :icon="RotateCw" @click="act(api('post', '/api/deliveries/{id}/retry', { id: one.id }))">{{ t('app.retry') }}</AppButton>
            <AppButton look="quiet" small :icon="X" :label="t('channels.dismiss')" @click="act(api('delete', '/api/deliveries/{id}', { id: one.id }))" />
          </div>
        </li>
      </ul>
      <p v-else class="card hint px-4 py-3">{{ t('channels.noFailures') }}</p>
    </LoadState>
  </template>
</template>
