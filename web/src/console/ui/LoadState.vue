<script setup lang="ts" generic="T">
import AppButton from '@shared/AppButton.vue'
import { CloudOff } from 'lucide-vue-next'
import type { Load } from '../load'
import { t } from '../text'
import EmptyState from './EmptyState.vue'

defineOptions({ inheritAttrs: false })
defineProps<{ load: Load<T> }>()
</script>

<template>
  <slot v-if="load.data !== undefined" :data="load.data" />
  <div v-else-if="load.error" role="alert" v-bind="$attrs">
    <EmptyState :icon="CloudOff" :title="t('app.loadFailed')" :text="load.error">
      <AppButton small @click="load.reload">{{ t('app.retry') }}</AppButton>
    </EmptyState>
  </div>
  <div v-else role="status" aria-busy="true" :aria-label="t('app.loading')" class="animate-late space-y-3" v-bind="$attrs">
    <div v-for="width in ['w-full', 'w-5/6', 'w-2/3']" :key="width" class="h-9 animate-pulse rounded-xl bg-ink/6" :class="width" />
  </div>
</template>
